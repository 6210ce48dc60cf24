// workload SEED none|early|late|child
// A correct program that uses every kind of lock until its stdin closes, and then checks its sums.
// SIGUSR1 interrupts it, and SIGUSR2 makes it cancel a waiting thread. The second argument says
// when it plants an inversion, which never hangs.
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

namespace {

constexpr int kWorkers = 4;
constexpr int kAccounts = 8;

std::atomic<bool> is_stopping;
std::atomic<long> deposits;

void Check(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "workload: %s\n", what);
  _exit(1);
}

void Await(sem_t& semaphore) {
  while (sem_wait(&semaphore) != 0) continue;
}

// Each sum is guarded by the lock beside it, and `deposits` counts what went into all of them.
template <typename Mutex>
struct Guarded {
  Mutex mutex;
  long sum = 0;

  void Add() {
    ++sum;
    ++deposits;
  }
};

struct Spinlock {
  Spinlock() noexcept { pthread_spin_init(&native, PTHREAD_PROCESS_PRIVATE); }
  void lock() { pthread_spin_lock(&native); }
  void unlock() { pthread_spin_unlock(&native); }
  pthread_spinlock_t native{};
};

Guarded<std::mutex> accounts[kAccounts], handed_over;
Guarded<std::recursive_mutex> recursive;
Guarded<std::timed_mutex> timed;
Guarded<std::shared_mutex> table;
Guarded<Spinlock> spun;

template <typename Mutex>
void Deposit(Guarded<Mutex>& guarded) {
  errno = EDOM;
  const std::lock_guard lock(guarded.mutex);
  Check(errno == EDOM, "a lock changed errno");
  guarded.Add();
}

void Transfer(unsigned& seed) {
  const int first = rand_r(&seed) % (kAccounts - 1);
  const std::lock_guard lock(accounts[first].mutex);
  if (rand_r(&seed) % 64 == 0) usleep(2000);
  Deposit(accounts[first + 1 + rand_r(&seed) % (kAccounts - 1 - first)]);
}

void Recurse(int depth) {
  const std::lock_guard lock(recursive.mutex);
  recursive.Add();
  if (depth > 0) Recurse(depth - 1);
}

void CallAnotherThread() {
  std::promise<void> done;
  std::thread callee([&] {
    Deposit(accounts[0]);
    done.set_value();
  });
  done.get_future().get();
  callee.join();
}

void HandOver() {
  handed_over.mutex.lock();
  std::thread([] {
    handed_over.Add();
    handed_over.mutex.unlock();
  }).join();
}

void MeetOnACondition() {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_ready = false;
  std::thread partner([&] {
    const std::lock_guard lock(mutex);
    is_ready = true;
    changed.notify_one();
  });
  {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return is_ready; });
  }
  partner.join();
}

template <typename Work>
void InAChild(Work work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  Check(status == 0, "a child failed");
}

void UseANewMutex() {
  std::mutex fresh;
  const std::lock_guard lock(fresh);
}

void Read() {
  const std::shared_lock lock(table.mutex);
  Check(table.sum >= 0, "a sum is negative");
}

void TryForAMoment() {
  if (const std::unique_lock lock(timed.mutex, std::chrono::milliseconds(1)); lock) timed.Add();
}

struct Operation {
  int rarity;
  void (*run)();
};

constexpr Operation kOperations[] = {{1, [] { Recurse(3); }},
                                     {1, [] { Deposit(table); }},
                                     {1, Read},
                                     {1, [] { Deposit(spun); }},
                                     {1, TryForAMoment},
                                     {16, CallAnotherThread},
                                     {16, HandOver},
                                     {16, MeetOnACondition},
                                     {256, [] { InAChild(UseANewMutex); }}};

void Work(unsigned seed) {
  // Each seed leaves some of the operations out, so that the others meet more often.
  const int chosen = rand_r(&seed);
  for (unsigned round = 0; !is_stopping; ++round) {
    if (round % 16 == 0) usleep(200);
    if (round % 8 == 0) Transfer(seed);
    const size_t index = static_cast<size_t>(rand_r(&seed)) % std::size(kOperations);
    if ((chosen >> index & 1) != 0 && rand_r(&seed) % kOperations[index].rarity == 0)
      kOperations[index].run();
  }
}

sem_t cancellation_wanted, interrupted;

// The victim is cancelled in a condition wait, with a lock held that this thread then takes.
void CancelOnRequest() {
  const auto wait_for_good = [](void* /*unused*/) -> void* {
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    static std::mutex inner;
    const std::lock_guard outer(accounts[kAccounts - 1].mutex);
    const std::lock_guard lock(inner);
    for (;;) pthread_cond_wait(&never, inner.native_handle());
  };
  for (Await(cancellation_wanted); !is_stopping; Await(cancellation_wanted)) {
    pthread_t victim;
    Check(pthread_create(&victim, nullptr, wait_for_good, nullptr) == 0, "no thread");
    usleep(20'000);
    void* result = nullptr;
    pthread_cancel(victim);
    pthread_join(victim, &result);
    Check(result == PTHREAD_CANCELED, "a cancellation was lost");
    Deposit(accounts[kAccounts - 1]);
  }
}

// It takes a lock of its thread's own, and so enters the shim wherever that was interrupted.
void OnInterrupt(int /*signal*/) {
  static thread_local pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&own);
  pthread_mutex_unlock(&own);
  sem_post(&interrupted);
}

// Only a flag keeps the two orders apart, and waitgraph cannot see that.
void PlantInversion() {
  static std::mutex planted_first, planted_second;
  std::atomic<bool> is_done = false;
  std::thread other([&] {
    while (!is_done) usleep(500);
    const std::lock_guard outer(planted_second);
    const std::lock_guard inner(planted_first);
  });
  {
    const std::lock_guard outer(planted_first);
    const std::lock_guard inner(planted_second);
  }
  is_done = true;
  other.join();
}

// Enough at once that the ledger needs more chunks.
void StartACrowd() {
  pthread_barrier_t all;
  pthread_barrier_init(&all, nullptr, 80);
  std::vector<std::jthread> crowd(80);
  for (std::jthread& thread : crowd) thread = std::jthread([&] { pthread_barrier_wait(&all); });
}

}  // namespace

int main(int argc, char** argv) {
  Check(argc == 3, "give a seed, and none, early, late or child");
  const auto plants = [&](const char* when) { return std::strcmp(argv[2], when) == 0; };
  const int first_free_descriptor = dup(0);
  close(first_free_descriptor);
  sem_init(&cancellation_wanted, 0, 0);
  sem_init(&interrupted, 0, 0);
  struct sigaction interrupt {};
  interrupt.sa_handler = OnInterrupt;
  sigaction(SIGUSR1, &interrupt, nullptr);
  signal(SIGUSR2, [](int /*signal*/) { sem_post(&cancellation_wanted); });
  if (plants("early")) PlantInversion();
  if (plants("child")) InAChild(PlantInversion);

  std::vector<std::thread> threads;
  const auto seed = static_cast<unsigned>(std::strtoul(argv[1], nullptr, 10));
  for (unsigned i = 0; i < kWorkers; ++i) threads.emplace_back(Work, seed * kWorkers + i);
  threads.emplace_back(CancelOnRequest);
  std::printf("%d\n", getpid());
  std::fflush(stdout);
  StartACrowd();
  for (char ignored; read(0, &ignored, 1) != 0;) continue;
  is_stopping = true;
  sem_post(&cancellation_wanted);
  for (std::thread& thread : threads) thread.join();
  if (plants("late")) PlantInversion();

  long sum = handed_over.sum + recursive.sum + timed.sum + table.sum + spun.sum;
  for (const auto& account : accounts) sum += account.sum;
  Check(sum == deposits, "a lock let two threads in");
  Check(dup(0) == first_free_descriptor, "a descriptor was left open");
  std::puts("the sums agree");
}
