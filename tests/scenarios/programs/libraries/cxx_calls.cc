// Blocking calls of C++ libraries, some of which are inlined from their headers.
#include <Poco/Runnable.h>
#include <Poco/Thread.h>
#include <Poco/ThreadPool.h>
#include <Poco/Timer.h>
#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/base_sink.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <QCoreApplication>
#include <QThreadPool>
#include <boost/thread/thread_only.hpp>
#include <stop_token>

#include "tests/scenarios/programs/libraries/calls.h"

namespace {

class PocoTask : public Poco::Runnable {
 public:
  explicit PocoTask(void (*body)()) : body_(body) {}
  void run() override { body_(); }

 private:
  void (*body_)();
};

SCENARIO(poco_pool_joined_under_lock) {
  HoldState();
  Poco::ThreadPool pool;
  PocoTask task(UpdateState);
  pool.start(task);
  pool.joinAll();
}

SCENARIO(poco_thread_joined_under_lock) {
  HoldState();
  PocoTask slow(WorkSlowly);
  PocoTask task(UpdateState);
  Poco::Thread unrelated;
  Poco::Thread joined;
  unrelated.start(slow);
  joined.start(task);
  joined.join();
}

struct Ticker {
  void Tick(Poco::Timer& timer) { timer.stop(); }  // NOLINT: the library wants a member.
};

SCENARIO(poco_timer_stopped_by_its_callback) {
  StartHeartbeat();
  Ticker ticker;
  Poco::Timer timer(1, 1);
  timer.start(Poco::TimerCallback<Ticker>(ticker, &Ticker::Tick));
  WorkSlowly();
}

struct Sweeper {
  void Sweep(Poco::Timer& /*timer*/) {}  // NOLINT: the library wants a member.
};

VISIBLE void ShutdownPool() { Poco::ThreadPool::defaultPool().joinAll(); }

SCENARIO(poco_pool_joined_behind_a_timer) {
  Sweeper sweeper;
  Poco::Timer timer(100'000, 100'000);
  timer.start(Poco::TimerCallback<Sweeper>(sweeper, &Sweeper::Sweep));
  ShutdownPool();
}

SCENARIO(boost_thread_joined_under_lock) {
  HoldState();
  const boost::thread unrelated(WorkSlowly);
  boost::thread(UpdateState).join();
}

SCENARIO(slow_boost_thread_joined_under_lock) {
  HoldState();
  const boost::thread unrelated(UpdateState);
  boost::thread(WorkSlowly).join();
}

SCENARIO(tbb_tasks_awaited_under_lock) {
  HoldState();
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 2);
  tbb::task_arena(2).execute([] {
    tbb::task_group tasks;
    tasks.run([] { UpdateState(); });
    AwaitCallback();
    tasks.wait();
  });
}

class StateSink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& /*message*/) override { UpdateState(); }
  void flush_() override {}
};

SCENARIO(full_logger_under_lock) {
  HoldState();
  const auto pool = std::make_shared<spdlog::details::thread_pool>(2, 1);
  const auto logger =
      std::make_shared<spdlog::async_logger>("state", std::make_shared<StateSink>(), pool);
  for (;;) logger->log(spdlog::level::info, spdlog::string_view_t("changed"));
}

SCENARIO(stop_callback_destroyed_under_lock) {
  HoldState();
  std::stop_source source;
  const std::stop_callback on_stop(source.get_token(), [] { UpdateState(); });
  std::thread([&] { source.request_stop(); }).detach();
  AwaitCallback();
}

SCENARIO(qt_pool_task_calls_its_waiter) {
  StartHeartbeat();
  int count = 0;
  QCoreApplication application(count, nullptr);
  QThreadPool pool;
  pool.start(
      [&] { QMetaObject::invokeMethod(&application, UpdateState, Qt::BlockingQueuedConnection); });
  pool.waitForDone();
}

}  // namespace
