// Hand-written queues and condition variables, beyond a plain call through a future.
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <future>
#include <latch>
#include <utility>

#include "tests/scenarios/programs/scenario.h"

std::mutex mixer_mu;

namespace {

void TakeMixer() {
  const std::lock_guard lock(mixer_mu);  // @take_mixer
}

// Runs `signal` on a worker once the caller, which holds a lock, sleeps in `wait`.
void CallUnderLock(const std::function<void()>& signal, const std::function<void()>& wait) {
  Worker audio("audio");
  const std::lock_guard lock(mixer_mu);
  audio.Post([&] {
    AwaitMainAsleep();
    signal();
  });
  wait();
}

VISIBLE void FetchFrame(Worker& network) {
  network.Call([] {});
}
VISIBLE void ReportStats(Worker& render) {
  render.Call([] {});
}

// Sleeps in epoll_wait, and is woken through an eventfd.
class EventLoop {
 public:
  explicit EventLoop(const char* name) : thread_([this, name] { Run(name); }) { AwaitIdle(tid_); }
  ~EventLoop() {
    Post([this] { is_stopping_ = true; });
    thread_.join();
    close(wake_);
  }

  // Runs `task` once the caller sleeps on its future, and returns once the loop is idle again.
  void Call(const std::function<void()>& task) {
    const std::atomic<pid_t> caller = gettid();
    const auto done = std::make_shared<std::promise<void>>();
    Post([&, done] {
      AwaitAsleep(caller);
      task();
      done->set_value();
    });
    done->get_future().wait();
    AwaitIdle(tid_);
  }

  // After this turn, the queue's mutex is the last lock that the loop has let go of.
  void TurnOnce() {
    std::atomic<bool> has_run = false;
    Post([&] { has_run = true; });
    while (!has_run) Pause();
    AwaitIdle(tid_);
  }

 private:
  void Post(std::function<void()> task) {
    const std::lock_guard lock(mu_);
    tasks_.push_back(std::move(task));
    eventfd_write(wake_, 1);
  }

  void Run(const char* name) {
    NameThread(name);
    tid_ = gettid();
    const int epoll = epoll_create1(0);
    epoll_event event{.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, wake_, &event);
    for (eventfd_t count = 0; !is_stopping_;) {
      epoll_wait(epoll, &event, 1, -1);
      eventfd_read(wake_, &count);
      std::unique_lock lock(mu_);
      const std::deque<std::function<void()>> batch = std::exchange(tasks_, {});
      lock.unlock();
      for (const std::function<void()>& task : batch) task();
    }
    close(epoll);
  }

  std::mutex mu_;
  std::deque<std::function<void()>> tasks_;
  bool is_stopping_ = false;
  int wake_ = eventfd(0, 0);
  std::atomic<pid_t> tid_ = 0;
  std::thread thread_;
};

}  // namespace

SCENARIO(call_through_condvar) {
  std::mutex mu;
  std::condition_variable finished;
  bool is_done = false;
  CallUnderLock(
      [&] {
        const std::lock_guard lock(mu);
        is_done = true;
        finished.notify_one();
      },
      [&] {
        std::unique_lock lock(mu);
        finished.wait(lock, [&] { return is_done; });
      });
}

SCENARIO(call_through_semaphore) {
  sem_t done;
  sem_init(&done, 0, 0);
  CallUnderLock([&] { sem_post(&done); }, [&] { sem_wait(&done); });
}

SCENARIO(call_through_latch) {
  std::latch done(1);
  CallUnderLock([&] { done.count_down(); }, [&] { done.wait(); });
}

SCENARIO(log_then_wait_for_another) {
  Worker logger("logger");
  std::promise<void> result;
  const std::jthread other([&] {
    AwaitMainAsleep();
    result.set_value();
  });
  const std::lock_guard lock(mixer_mu);
  logger.Post(TakeMixer);
  result.get_future().wait();
}

SCENARIO(pipeline_with_feedback) {
  std::promise<void> finished;
  Worker first("first");
  Worker second("second");
  std::function<void(int)> pass = [&](int left) {
    if (left == 0) return finished.set_value();
    (left % 2 == 0 ? first : second).Post([&, left] { pass(left - 1); });
  };
  pass(2000);
  finished.get_future().wait();
}

SCENARIO(calls_in_both_directions) {
  Worker network("network");
  Worker render("render");
  render.Call([&] { FetchFrame(network); });
  network.Call([&] { ReportStats(render); });
}

// Between the two calls, the network's mutex comes to look like a queue of its own.
SCENARIO(epoll_loops_call_each_other) {
  EventLoop network("network");
  EventLoop render("render");
  render.Call([&] { network.Call([] {}); });
  network.TurnOnce();
  network.Call([&] { render.Call([] {}); });
}

SCENARIO(epoll_loops_inherit_descriptors) {
  {
    EventLoop network("network");
    EventLoop render("render");
    render.Call([&] { network.Call([] {}); });
  }
  EventLoop audio("audio");
  EventLoop disk("disk");
  audio.Call([&] { disk.Call([] {}); });
}

SCENARIO(call_to_own_queue) {
  Worker ui("ui");
  ui.Call([&] { FetchFrame(ui); });
}

SCENARIO(pool_waits_on_itself) {
  static Meeting all_busy(3);
  Worker pool("pool", 3);
  for (int i = 0; i < 3; ++i) {
    pool.Post([&] {
      all_busy.Arrive();
      FetchFrame(pool);
    });
  }
}

SCENARIO(pool_with_a_thread_to_spare) {
  Worker pool("pool", 2);
  pool.Call([&] { FetchFrame(pool); });
}

SCENARIO(call_to_stopped_worker) {
  std::atomic<pid_t> tid = 0;
  Worker ui("ui-loop");
  ui.Post([&] {
    tid = gettid();
    pthread_exit(nullptr);
  });
  while (tid == 0) Pause();
  AwaitGone(tid);
  FetchFrame(ui);
}

SCENARIO(wait_keeps_outer_lock) {
  std::mutex pool_mu;
  std::condition_variable buffer_freed;
  const std::lock_guard outer(mixer_mu);
  std::thread(TakeMixer).detach();
  std::unique_lock inner(pool_mu);
  buffer_freed.wait(inner, [] { return false; });  // @keeps_outer
}

SCENARIO(destroys_condvar_with_waiter) {
  static std::atomic<pid_t> waiter;
  std::condition_variable never;
  std::thread([&] {
    std::unique_lock lock(mixer_mu);
    waiter = gettid();
    never.wait(lock, [] { return false; });
  }).detach();
  AwaitAsleep(waiter);
}

SCENARIO(lost_wakeup) {
  static std::condition_variable wakeup;
  RunTogether({{"stopper", [] {
                  wakeup.notify_all();  // @early_signal
                }}});
  std::unique_lock lock(mixer_mu);
  wakeup.wait(lock, [] { return false; });
}

SCENARIO(static_initialiser_needs_held_lock) {
  static Meeting both(2);
  const auto codec = [] {
    static const int default_codec = (both.Arrive(), TakeMixer(), 1);
    return default_codec;
  };
  const std::lock_guard lock(mixer_mu);
  std::thread(codec).detach();
  both.Arrive();
  codec();
}

SCENARIO(static_initialiser_throws_once) {
  static std::atomic<int> attempts;
  const auto codec = [] {
    try {
      static const int default_codec = ++attempts == 1 ? throw std::exception() : (TakeMixer(), 1);
      Check(default_codec == 1, "initialised");
    } catch (const std::exception&) {
    }
  };
  RunTogether({{"one", codec}, {"two", codec}, {"three", codec}});
  Check(attempts == 2, "tried twice");
}
