// Home-made locks, whose waits look like calls when they follow a post.
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <future>

#include "tests/scenarios/programs/scenario.h"

std::mutex journal_mu;

namespace {

// The names of these three say nothing of locks.

class FutexGate {
 public:
  void Enter() {
    int free = 0;
    if (word_.compare_exchange_strong(free, 1)) return;
    while (word_.exchange(2) != 0) syscall(SYS_futex, &word_, FUTEX_WAIT_PRIVATE, 2, nullptr);
  }
  void Leave() {
    if (word_.exchange(0) == 2) syscall(SYS_futex, &word_, FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  std::atomic<int> word_ = 0;
};

class SemaphoreGate {
 public:
  SemaphoreGate() { sem_init(&free_, 0, 1); }
  void Enter() { sem_wait(&free_); }
  void Leave() { sem_post(&free_); }

 private:
  sem_t free_{};
};

class CondvarGate {
 public:
  void Enter() {
    std::unique_lock lock(mu_);
    freed_.wait(lock, [&] { return !is_taken_; });
    is_taken_ = true;
  }
  void Leave() {
    const std::lock_guard lock(mu_);
    is_taken_ = false;
    freed_.notify_one();
  }

 private:
  std::mutex mu_;
  std::condition_variable freed_;
  bool is_taken_ = false;
};

template <typename Gate>
class NamedMutex {
 public:
  VISIBLE void Lock() { gate_.Enter(); }
  VISIBLE void Unlock() { gate_.Leave(); }

 private:
  Gate gate_;
};

// The worker has the gate as the poster gets to it. The poster then goes on with `next`.
template <typename Gate>
void ContendAfterPost(const std::function<void()>& task, const std::function<void()>& next) {
  Gate gate;
  Meeting entered(2);
  Worker disk("disk");
  const std::lock_guard lock(journal_mu);
  disk.Post([&] {
    gate.Enter();
    entered.Arrive();
    AwaitMainAsleep();
    gate.Leave();
    task();
  });
  entered.Arrive();
  gate.Enter();
  gate.Leave();
  next();
}

void Nothing() {}

// The thread takes `mutex` once it has had to sleep for it.
template <typename Mutex>
void TakeContended(Mutex& mutex) {
  const std::atomic<pid_t> waiter = gettid();
  Meeting taken(2);
  const std::jthread holder([&] {
    mutex.Lock();
    taken.Arrive();
    AwaitAsleep(waiter);
    mutex.Unlock();
  });
  taken.Arrive();
  mutex.Lock();
  mutex.Unlock();
}

// As deep below its caller as a task is below its loop.
template <typename Mutex>
VISIBLE void UseDeeply(Mutex& mutex) {
  std::array<char, 4096> frame{};
  asm volatile("" : : "r"(frame.data()) : "memory");
  mutex.Lock();
  mutex.Unlock();
}

void AwaitSlowThread() {
  sem_t done;
  sem_init(&done, 0, 0);
  const std::jthread slow([&] {
    AwaitMainAsleep();
    Linger();
    sem_post(&done);
  });
  sem_wait(&done);
}

}  // namespace

SCENARIO(futex_lock_after_post) { ContendAfterPost<FutexGate>(Nothing, Nothing); }
SCENARIO(semaphore_lock_after_post) { ContendAfterPost<SemaphoreGate>(Nothing, Nothing); }
SCENARIO(condvar_lock_after_post) { ContendAfterPost<CondvarGate>(Nothing, Nothing); }

SCENARIO(lock_between_post_and_reply) {
  std::promise<void> written;
  const std::future<void> reply = written.get_future();
  Meeting past_gate(2);
  ContendAfterPost<FutexGate>(
      [&] {
        past_gate.Arrive();
        AwaitMainAsleep();
        written.set_value();
      },
      [&] {
        past_gate.Arrive();
        reply.wait();
      });
}

SCENARIO(slow_lock_after_post_to_own_queue) {
  NamedMutex<FutexGate> cache;
  std::atomic<pid_t> waiter = 0;
  Worker ui("ui");
  cache.Lock();
  ui.Post([&] {
    ui.Post(Nothing);
    waiter = gettid();
    cache.Lock();
    cache.Unlock();
  });
  AwaitAsleep(waiter);
  Linger();
  cache.Unlock();
}

SCENARIO(slow_wait_after_condvar_lock) {
  NamedMutex<CondvarGate> cache;
  TakeContended(cache);
  UseDeeply(cache);
  AwaitSlowThread();
}

SCENARIO(slow_wait_after_lock_of_exited_thread) {
  NamedMutex<CondvarGate> cache;
  std::thread([&] { TakeContended(cache); }).join();
  UseDeeply(cache);
  AwaitSlowThread();
}
