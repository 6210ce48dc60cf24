// Boost.Asio.
#include <unistd.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/io_context_strand.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <future>
#include <optional>

#include "tests/scenarios/programs/scenario.h"

namespace asio = boost::asio;

std::mutex session_mu;

namespace {

template <typename Executor>
VISIBLE void Call(Executor&& executor, const std::function<void()>& work) {
  std::atomic<pid_t> caller = 0;
  std::promise<void> done;
  const std::future<void> result = done.get_future();
  asio::post(executor, [&, promise = std::make_shared<std::promise<void>>(std::move(done))] {
    AwaitAsleep(caller);
    work();
    promise->set_value();
  });
  caller = gettid();
  result.wait();  // @asio_call
}

// A timer makes an io_context idle in epoll_wait instead of on a condition variable.
class Io {
 public:
  explicit Io(bool has_reactor, int threads = 1) {
    if (has_reactor) timer_.emplace(context);
    for (int i = 0; i < threads; ++i) {
      std::atomic<pid_t> tid = 0;
      threads_.emplace_back([&] {
        NameThread("io");
        tid = gettid();
        context.run();
      });
      AwaitIdle(tid);
    }
  }
  ~Io() { context.stop(); }

  asio::io_context context;

 private:
  asio::executor_work_guard<asio::io_context::executor_type> work_{context.get_executor()};
  std::optional<asio::steady_timer> timer_;
  std::vector<std::jthread> threads_;
};

void TakeSession() { const std::lock_guard lock(session_mu); }

void CallUnderLock(bool has_reactor, void (*work)()) {
  Io io(has_reactor);
  const std::lock_guard lock(session_mu);
  Call(io.context, work);
}

void CallBusyContext(bool has_reactor) {
  static std::atomic<pid_t> busy;
  Io io(has_reactor);
  const std::lock_guard lock(session_mu);
  asio::post(io.context, [] {
    busy = gettid();
    TakeSession();
  });
  AwaitAsleep(busy);
  Call(io.context, [] {});
}

}  // namespace

SCENARIO(call_under_lock) {
  CallUnderLock(false, [] {});
}
SCENARIO(call_under_lock_to_reactor) {
  CallUnderLock(true, [] {});
}
SCENARIO(call_to_idle_reactor) { CallUnderLock(true, TakeSession); }
SCENARIO(call_to_busy_context) { CallBusyContext(false); }
SCENARIO(call_to_busy_reactor) { CallBusyContext(true); }

SCENARIO(reactor_calls_itself) {
  Io io(true);
  Call(io.context, [&] { Call(io.context, [] {}); });
}

SCENARIO(thread_pool_starves) {
  static Meeting all_busy(2);
  asio::thread_pool pool(2);
  AwaitOthersAsleep();
  for (int i = 0; i < 2; ++i) {
    asio::post(pool, [&] {
      all_busy.Arrive();
      Call(pool, [] {});
    });
  }
  pool.join();
}

SCENARIO(strand_calls_itself) {
  Io io(false, 2);
  auto strand = asio::make_strand(io.context);
  Call(strand, [&] { Call(strand, [] {}); });
}

SCENARIO(old_strand_calls_itself) {
  Io io(false, 2);
  asio::io_context::strand strand(io.context);
  Call(strand, [&] { Call(strand, [] {}); });
}

SCENARIO(correct) {
  Io upper(true, 2);
  Io lower(false);
  auto strand = asio::make_strand(upper.context);
  for (int i = 0; i < 20; ++i) Call(strand, [&] { Call(lower.context, TakeSession); });
}
