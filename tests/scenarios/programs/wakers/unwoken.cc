// Waits that nobody is left to end, and idle threads whose past looks the same. With BYSTANDERS in
// the environment, each has a service's unrelated threads beside it.
#include <semaphore.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "tests/scenarios/programs/scenario.h"

namespace {

void Start(const char* name, const std::function<void()>& run) {
  std::thread([=] {
    NameThread(name);
    run();
  }).detach();
}

const bool kHasBystanders = [] {
  if (std::getenv("BYSTANDERS") == nullptr) return false;
  Start("heartbeat", [] {
    for (;;) usleep(200'000);
  });
  Start("metrics", [] {
    epoll_event event{};
    for (const int loop = epoll_create1(EPOLL_CLOEXEC);;) epoll_wait(loop, &event, 1, 1000);
  });
  Start("spare", [] {
    std::mutex mu;
    std::unique_lock lock(mu);
    std::condition_variable().wait(lock, [] { return false; });
  });
  return true;
}();

// A counting semaphore, as most code bases write it.
class Tokens {
 public:
  VISIBLE void Give() {
    const std::lock_guard lock(mu_);
    ++count_;
    given_.notify_one();  // @token_given
  }

  VISIBLE void Take() {
    std::unique_lock lock(mu_);
    taker_ = gettid();
    given_.wait(lock, [this] { return count_ > 0; });  // @token_awaited
    --count_;
  }

  void AwaitTaker() const { AwaitAsleep(taker_); }

 private:
  std::mutex mu_;
  std::condition_variable given_;
  int count_ = 0;
  std::atomic<pid_t> taker_ = 0;
};

Tokens tokens;
std::mutex device_mu;

void TakeTokenUnderLock(const std::function<void()>& take) {
  static std::atomic<pid_t> decoder;
  Start("decoder", [=] {
    const std::lock_guard lock(device_mu);
    decoder = gettid();
    take();
  });
  AwaitAsleep(decoder);
}

void NeedDevice() { const std::lock_guard lock(device_mu); }

SCENARIO(signaller_needs_waiters_lock) {
  tokens.Give();
  tokens.Take();
  std::vector<std::condition_variable> others(3000);
  for (std::condition_variable& other : others) other.notify_one();
  TakeTokenUnderLock([] { tokens.Take(); });
  NeedDevice();
}

SCENARIO(poster_needs_waiters_lock) {
  static sem_t frames;
  sem_init(&frames, 0, 0);
  sem_post(&frames);  // @frame_posted
  TakeTokenUnderLock([] {
    for (;;) sem_wait(&frames);
  });
  NeedDevice();
}

SCENARIO(first_signal_needs_waiters_lock) {
  TakeTokenUnderLock([] { tokens.Take(); });
  NeedDevice();
}

// A pool that can be asked to become idle.
class Pool {
 public:
  Pool() {
    for (std::atomic<pid_t>& tid : tids_) {
      Start("pool", [this, own = &tid] {
        *own = gettid();
        Loop();
      });
      AwaitAsleep(tid);
    }
  }

  void Post(std::function<void()> task) {
    const std::lock_guard lock(mu_);
    tasks_.push_back(std::move(task));
    ++unfinished_;
    ready_.notify_one();
  }

  VISIBLE void AwaitIdle() {
    std::unique_lock lock(mu_);
    idle_.wait(lock, [this] { return unfinished_ == 0; });  // @pool_awaited
  }

 private:
  VISIBLE void Loop() {
    for (std::unique_lock lock(mu_);;) {
      ready_.wait(lock, [this] { return !tasks_.empty(); });
      const std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
      lock.lock();
      if (--unfinished_ == 0) idle_.notify_all();  // @pool_idle
    }
  }

  std::mutex mu_;
  std::condition_variable ready_, idle_;
  std::deque<std::function<void()>> tasks_;
  int unfinished_ = 0;
  std::atomic<pid_t> tids_[3] = {};
};

void AwaitOwnPool(int earlier_rounds) {
  Pool pool;
  for (int round = 0; round < earlier_rounds; ++round) {
    pool.Post([] {});
    pool.AwaitIdle();
  }
  pool.Post([&] { pool.AwaitIdle(); });
  pool.AwaitIdle();
}

SCENARIO(task_awaits_own_pool) { AwaitOwnPool(5); }
SCENARIO(first_task_awaits_own_pool) { AwaitOwnPool(0); }

struct Uploader {
  ~Uploader() { tokens.Take(); }
};

SCENARIO(destructor_awaits_own_task) {
  Worker worker("uploader");
  const auto flush = [&](const std::shared_ptr<Uploader>& last_owner) {
    worker.Post([owner = last_owner]() mutable {
      while (owner.use_count() > 1) Pause();
      owner.reset();
      tokens.Give();
    });
  };
  flush(nullptr);
  tokens.Take();
  flush(std::make_shared<Uploader>());
}

SCENARIO(joins_whom_only_it_feeds) {
  tokens.Give();
  RunTogether({{"reader", [] {
                  for (;;) tokens.Take();
                }}});
}

SCENARIO(signaller_has_exited) {
  RunTogether({{"loader", [] { tokens.Give(); }}});
  for (;;) tokens.Take();
}

// The worker's own signal came before it waited, and did no harm.
SCENARIO(worker_forgets_to_signal) {
  static Tokens jobs;
  jobs.Give();
  Start("worker", [] {
    for (;;) jobs.Take();
  });
  tokens.Take();
}

// The earlier post leaves the mutex as the last one that the thread has let go.
SCENARIO(stop_flag_is_set_without_mutex) {
  static std::mutex mu;
  static std::condition_variable wakeup;
  static Meeting checked(2), signalled(2);
  mu.lock();
  mu.unlock();
  wakeup.notify_one();
  std::thread worker([] {
    std::unique_lock lock(mu);
    checked.Arrive();
    signalled.Arrive();
    wakeup.wait(lock);
  });
  checked.Arrive();
  wakeup.notify_all();  // @unguarded_stop
  signalled.Arrive();
  worker.join();
}

// Nothing follows the call, so no address that the linker fills in can look like a jump back.
VISIBLE void AwaitOnce(std::condition_variable& finished, std::unique_lock<std::mutex>& lock) {
  finished.wait(lock);
}

SCENARIO(waits_without_predicate) {
  std::mutex mu;
  std::condition_variable finished;
  RunTogether({{"worker", [&] {
                  const std::lock_guard lock(mu);
                  finished.notify_one();  // @guarded_but_early
                }}});
  std::unique_lock lock(mu);
  AwaitOnce(finished, lock);
}

// --- Healthy ---

SCENARIO(lingers) {
  Linger();
  Say("lingered");
}

VISIBLE void Flush(Tokens& shared) {
  shared.Take();
  Pause();
}

// Each of these threads waits for a request, which the listener has yet to get.
SCENARIO(idle_threads_of_every_past) {
  static Tokens orphaned, self_fed, joined, replies, requests, buffers;
  const auto serve = [](Tokens& queue) {
    for (;;) queue.Take();
  };
  RunTogether({{"starter", [] { orphaned.Give(); }}});
  Start("orphaned", [=] { serve(orphaned); });
  Start("self-fed", [=] {
    self_fed.Give();
    serve(self_fed);
  });
  Start("pinger", [=] {
    requests.Give();
    serve(replies);
  });
  Start("ponger", [=] {
    replies.Give();
    serve(requests);
  });
  Start("joiner", [=] {
    joined.Give();
    RunTogether({{"joined", [=] { serve(joined); }}});
  });
  // It has given a buffer back, and now waits for one that is in use.
  Worker borrower("borrower");
  borrower.Post([] {
    buffers.Give();
    Flush(buffers);
    Flush(buffers);
  });
  // The lock's holder waits for its first token, and others wait for the lock.
  TakeTokenUnderLock([] { tokens.Take(); });
  Start("client", NeedDevice);
  for (const Tokens* each : {&orphaned, &self_fed, &joined, &replies, &requests, &buffers})
    each->AwaitTaker();
  Linger();
  Linger();
  _exit(0);
}

}  // namespace
