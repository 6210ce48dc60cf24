// Lock workloads for measuring a deadlock detector's overhead. None can deadlock.
// Usage: locks WORKLOAD OPERATIONS. Prints nanoseconds per operation.

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

namespace {

volatile long sink;

// One lock, one thread.
void Uncontended(long n) {
  std::mutex mu;
  for (long i = 0; i < n; ++i) {
    std::lock_guard lock(mu);
    sink = i;
  }
}

// Three locks, always in the same order.
void Nested(long n) {
  std::mutex a, b, c;
  for (long i = 0; i < n; ++i) {
    std::lock_guard la(a), lb(b), lc(c);
    sink = i;
  }
}

void ReadLock(long n) {
  std::shared_mutex mu;
  for (long i = 0; i < n; ++i) {
    std::shared_lock lock(mu);
    sink = i;
  }
}

// Two threads on one lock.
void Contended(long n) {
  std::mutex mu;
  auto work = [&] {
    for (long i = 0; i < n / 2; ++i) {
      std::lock_guard lock(mu);
      sink = i;
    }
  };
  std::jthread other(work);
  work();
}

// Random pairs out of 100,000 locks, in index order: nearly every pair is new.
void Transfers(long n) {
  std::vector<std::mutex> accounts(100'000);
  std::minstd_rand random(1);
  for (long i = 0; i < n; ++i) {
    const size_t a = random() % accounts.size(), b = random() % accounts.size();
    if (a == b) continue;
    std::lock_guard first(accounts[std::min(a, b)]), second(accounts[std::max(a, b)]);
    sink = i;
  }
}

// A short-lived lock for each request, taken under a long-lived one.
void Churn(long n) {
  std::mutex registry;
  for (long i = 0; i < n; ++i) {
    auto request = std::make_unique<std::mutex>();
    std::lock_guard outer(registry), inner(*request);
    sink = i;
  }
}

// One lock, with which a thread has waited, so that it may guard a queue.
void Queue(long n) {
  std::mutex mu;
  std::thread([&] {
    std::unique_lock lock(mu);
    std::condition_variable().wait_for(lock, std::chrono::microseconds(1));
  }).join();
  for (long i = 0; i < n; ++i) {
    std::lock_guard lock(mu);
    sink = i;
  }
}

// A producer whose consumer is busy.
void Notify(long n) {
  std::mutex mu;
  std::condition_variable ready;
  for (long i = 0; i < n; ++i) {
    std::lock_guard lock(mu);
    sink = i;
    ready.notify_one();
  }
}

// A list of 1,000 nodes, each locked before the last is released.
void HandOverHand(long n) {
  std::vector<std::mutex> nodes(1000);
  for (long i = 0; i < n;) {
    std::unique_lock<std::mutex> held;
    for (std::mutex& node : nodes) {
      held = std::unique_lock(node);
      sink = ++i;
    }
  }
}

// Post to a worker and wait for the result.
void RoundTrip(long n) {
  std::mutex mu;
  std::condition_variable ready;
  std::deque<std::packaged_task<void()>> queue;
  std::jthread worker([&] {
    for (long i = 0; i < n; ++i) {
      std::unique_lock lock(mu);
      ready.wait(lock, [&] { return !queue.empty(); });
      auto task = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      task();
    }
  });
  for (long i = 0; i < n; ++i) {
    std::packaged_task<void()> task([i] { sink = i; });
    auto done = task.get_future();
    {
      std::lock_guard lock(mu);
      queue.push_back(std::move(task));
    }
    ready.notify_one();
    done.get();
  }
}

// Start and join a thread.
void Threads(long n) {
  for (long i = 0; i < n; ++i) std::thread([i] { sink = i; }).join();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(long)>> workloads = {
      {"uncontended", Uncontended},   {"nested", Nested},       {"readlock", ReadLock},
      {"contended", Contended},       {"transfers", Transfers}, {"churn", Churn},
      {"roundtrip", RoundTrip},       {"threads", Threads},     {"notify", Notify},
      {"handoverhand", HandOverHand}, {"queue", Queue}};
  const long n = argc == 3 ? std::atol(argv[2]) : 0;
  if (n <= 0 || !workloads.contains(argv[1])) {
    std::fprintf(stderr, "usage: locks WORKLOAD OPERATIONS\n");
    return 2;
  }
  std::thread([] {}).join();  // glibc skips atomic instructions until a second thread has existed.
  const auto start = std::chrono::steady_clock::now();
  workloads.at(argv[1])(n);
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  std::printf("%.2f\n", took.count() / static_cast<double>(n));
}
