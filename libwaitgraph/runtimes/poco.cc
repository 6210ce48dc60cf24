// POCO.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {

Runtime PocoRuntime() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"libPoco*", "Poco::*"},
      .calls = {
          {.functions = {"Poco::ThreadPool::joinAll", "Poco::PooledThread::join",
                         "Poco::TaskManager::joinAll"},
           .awaited = "the pool's running tasks to return",
           .callers = {"Poco::PooledThread::run"},
           .own_tasks = {"Poco::Timer::run"},
           .traits = kMayNeedItself,
           .advice = "tell the tasks to stop first, and call joinAll with no lock held, from "
                     "outside the pool. A running Poco::Timer is a task of the default pool."},
          {.functions = {"Poco::Thread::join", "Poco::ThreadImpl::joinImpl"},
           .awaited = "the thread's Runnable to return",
           .callers = {"Poco::ThreadImpl::runnableEntry", "Poco::ThreadImpl::callableEntry"},
           .traits = kMayNeedItself | kMayNeedPeer | kJoinsOne,
           .advice = "wake the thread first, as with wakeUpAll on its queue, and join it with no "
                     "lock held, from another thread."},
          {.functions = {"Poco::Timer::stop", "Poco::Timer::~Timer"},
           .awaited = "the timer's running callback to return",
           .callers = {"Poco::Timer::run"},
           .traits = kMeantToEnd | kMayNeedItself,
           .advice = "stop a timer with no lock held. In its own callback, call restart(0) in "
                     "place of stop."},
          {.functions = {"Poco::Util::Timer::cancel", "Poco::Util::Timer::~Timer"},
           .awaited = "the timer's running task to return",
           .callers = {"Poco::Util::Timer::run"},
           .traits = kMeantToEnd | kMayNeedItself,
           .advice =
               "cancel a timer with no lock held. In one of its own tasks, call cancel(false)."},
      }};
  return {
      .frames = {.sources = {"*/include/Poco/*"}},
      .guards = {.types = {{.name = "Poco::ScopedLock", .lock = "_mutex"},
                           {.name = "Poco::ScopedLockWithUnlock", .lock = "_pMutex"},
                           {.name = "Poco::ScopedReadRWLock", .lock = "_rwl", .is_shared = true},
                           {.name = "Poco::ScopedWriteRWLock", .lock = "_rwl"}}},
      .calls = &kCalls};
}

}  // namespace waitgraph
