// Workloads whose cost to a deadlock detector must grow no faster than they do.
// Usage: growth WORKLOAD COUNT.

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

std::mutex orders;
std::mutex stock;
std::shared_mutex catalog;
pthread_barrier_t all_connected;

using Routine = void* (*)(void*);

template <size_t kBug>
void* Serve(void* /*unused*/) {
  std::mutex connection;
  const std::lock_guard lock(connection);
  pthread_barrier_wait(&all_connected);
  const std::lock_guard again(connection);
  std::printf("%zu\n", kBug);  // Keeps the compiler from folding them.
  return nullptr;
}

template <size_t... kBugs>
std::vector<Routine> AllBugs(std::index_sequence<kBugs...> /*bugs*/) {
  return {Serve<kBugs>...};
}

void* Upgrade(void* /*unused*/) {
  const std::shared_lock reading(catalog);
  pthread_barrier_wait(&all_connected);
  const std::lock_guard writing(catalog);
  return nullptr;
}

void RunThreads(long count, const std::vector<Routine>& routines) {
  constexpr size_t kStackSize = 65536;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, kStackSize);
  pthread_barrier_init(&all_connected, nullptr, static_cast<unsigned>(count));
  pthread_t thread{};
  for (size_t i = 0; std::cmp_less(i, count); ++i)
    pthread_create(&thread, &small, routines[i % routines.size()], nullptr);
  pthread_join(thread, nullptr);
}

// One bug strikes every thread.
void Deadlocks(long count) { RunThreads(count, {Serve<0>}); }
void Bugs(long count) { RunThreads(count, AllBugs(std::make_index_sequence<500>())); }
void Upgrades(long count) { RunThreads(count, {Upgrade}); }

// The parent waits for children that wait for its file lock.
void Processes(long count) {
  flock(open("/proc/self/exe", O_RDONLY), LOCK_EX);
  for (long i = 0; i < count; ++i) {
    if (fork() == 0) _exit(flock(open("/proc/self/exe", O_RDONLY), LOCK_EX));
  }
  wait(nullptr);
}

// Two small libraries of glibc take each other's address.
void Plugins(long count) {
  for (long i = 0; i < count; ++i) {
    void* plugin = dlopen(i % 2 == 0 ? "libanl.so.1" : "libutil.so.1", RTLD_NOW);
    if (plugin == nullptr) std::abort();
    dlclose(plugin);
  }
}

void Sell() { const std::lock_guard first(orders), second(stock); }

// A server with a thread for each request.
void ShortThreads(long count) {
  for (long i = 0; i < count; ++i) std::thread(Sell).join();
}

// A server that takes a million new pairs of locks a second, always in one order.
void SteadyPairs(long count) {
  std::vector<std::mutex> accounts(100'000);
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < count; ++i) {
    if (i % 1000 == 0) std::this_thread::sleep_until(start + std::chrono::microseconds(i));
    const auto [low, high] = std::minmax({random() % accounts.size(), random() % accounts.size()});
    if (low != high) const std::lock_guard first(accounts[low]), second(accounts[high]);
  }
}

template <size_t kBug>
void Invert() {
  static std::mutex first, second;
  std::atomic<bool> is_done = false;
  const std::jthread other([&] {
    { const std::lock_guard outer(first), inner(second); }
    is_done = true;
  });
  while (!is_done) std::this_thread::yield();
  const std::lock_guard outer(second), inner(first);
}

template <size_t... kBugs>
void InvertOneOf(size_t bug, std::index_sequence<kBugs...> /*bugs*/) {
  std::array{Invert<kBugs>...}.at(bug)();
}

// Two threads take two locks in opposite orders, and do not hang.
void Warning(long number) {
  InvertOneOf(static_cast<size_t>(number - 1), std::make_index_sequence<200>());
}

void RunWarning(long number) {
  if (fork() == 0)
    execl("/proc/self/exe", "growth", "warning", std::to_string(number).c_str(), nullptr);
  wait(nullptr);
}

void SameWarning(long count) {
  for (long i = 0; i < count; ++i) RunWarning(1);
}

void DifferentWarnings(long count) {
  for (long i = 1; i <= count; ++i) RunWarning(i);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(long)>> workloads = {
      {"deadlocks", Deadlocks},     {"bugs", Bugs},
      {"upgrades", Upgrades},       {"processes", Processes},
      {"plugins", Plugins},         {"threads", ShortThreads},
      {"pairs", SteadyPairs},       {"warnings", SameWarning},
      {"suite", DifferentWarnings}, {"warning", Warning}};
  const long count = argc == 3 ? std::atol(argv[2]) : 0;
  if (count <= 0 || !workloads.contains(argv[1])) {
    std::fprintf(stderr, "usage: growth WORKLOAD COUNT\n");
    return 2;
  }
  workloads.at(argv[1])(count);
}
