// Qt 5 and 6.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {
namespace {

GuardRows QtGuards() {
  using enum LockFunction::Role;
  using enum ResourceKind;
  constexpr auto kFlagged = GuardType::Style::kFlagInPointer;
  return {.types = {{.name = "QMutexLocker",
                     .lock = "val|m_mutex|m",
                     .owns = "m_isLocked|isLocked",
                     .style = kFlagged},
                    {.name = "QReadLocker", .lock = "q_val", .is_shared = true, .style = kFlagged},
                    {.name = "QWriteLocker", .lock = "q_val", .style = kFlagged}},
          .functions = {{"QBasicMutex::lock*", kTakes, kQtMutex},
                        {"QMutex::lock", kTakes, kQtMutex},
                        {"QRecursiveMutex::lock", kTakes, kQtMutex},
                        {"QReadWriteLock::lockForRead", kShares, kQtRwlock},
                        {"QReadWriteLock::lockForWrite", kTakes, kQtRwlock},
                        {"QWaitCondition::wait", kWaitsWithout}}};
}

const CallTable* QtCalls() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"libQt5*", "libQt6*", "libglib-2.0*"},
      .calls = {
          {.functions = {"QMetaObject::activate", "QMetaObject::invokeMethod*",
                         "QMetaMethod::invoke*"},
           .through = {"QSemaphore::acquire"},
           .awaited = "the receiver's thread to get back to its event loop",
           .callers = {"libQt5Core*", "libQt6Core*"},
           .traits = kMeantToEnd | kMayNeedPeer | kNeedsMainThread,
           .advice = "use Qt::QueuedConnection. A blocking connection needs the receiver's event "
                     "loop, so that thread must never wait for the sender."},
          {.functions = {"QThread::wait"},
           .awaited = "the QThread to finish",
           .callers = {"libQt5Core*", "libQt6Core*"},
           .traits = kMayNeedPeer | kJoinsOne,
           .advice = "call quit or requestInterruption before wait, hold no lock meanwhile, and "
                     "let that thread make no blocking call to this one."},
          {.functions = {"QThreadPool::waitForDone", "QThreadPool::~QThreadPool",
                         "QThreadPoolPrivate::waitForDone"},
           .awaited = "the pool's running tasks to return",
           .callers = {"libQt5Core*", "libQt6Core*"},
           .traits = kMayNeedItself,
           .advice = "wait for a pool with no lock held and from outside it, and let its tasks "
                     "make no blocking call to the waiting thread."},
          {.functions = {"QFutureInterfaceBase::waitForFinished",
                         "QFutureInterfaceBase::waitForResult"},
           .advice = "go on from a QFutureWatcher or QFuture::then, in place of blocking a thread "
                     "that the result may need."},
      }};
  return &kCalls;
}

}  // namespace

Runtime QtRuntime() {
  return {.frames = {.modules = {"libQt5Core*", "libQt6Core*"}, .sources = {"*/QtCore/q*"}},
          .blocking_functions = {{"*QBasicMutex::lockInternal*", ResourceKind::kQtMutex},
                                 {"*QSemaphore::*", ResourceKind::kSemaphore}},
          .guards = QtGuards(),
          .calls = QtCalls()};
}

}  // namespace waitgraph
