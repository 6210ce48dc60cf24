// Qt 5 and 6.
#include <unistd.h>

#include <QCoreApplication>
#include <QMutex>
#include <QReadWriteLock>
#include <QSemaphore>
#include <QThread>
#include <QTimer>
#include <QWaitCondition>
#include <future>
#include <memory>

#include "tests/scenarios/programs/scenario.h"

std::mutex frame_mu;

namespace {

// An application, and a QThread whose loop runs.
class Threads {
 public:
  Threads() {
    thread.setObjectName("decoder");
    remote.moveToThread(&thread);
    thread.start();
    pid_t tid = 0;
    Call([&tid] { tid = gettid(); });
    // Qt sends no wake-up while an earlier one is unread, and then a post cannot be seen.
    AwaitPolling(tid);
  }
  ~Threads() {
    thread.quit();
    thread.wait();
  }

  template <typename Task>
  void Call(Task task) {
    QMetaObject::invokeMethod(&remote, task, Qt::BlockingQueuedConnection);  // @qt_call
  }

  int argc = 0;
  QCoreApplication application{argc, nullptr};
  QThread thread;
  QObject remote;
};

void TakeFrame() { const std::lock_guard lock(frame_mu); }

void CallMain() {
  QMetaObject::invokeMethod(
      qApp, [] {}, Qt::BlockingQueuedConnection);
}

// An application's thread waits for another, which is only slow.
void AwaitSlowThread(const std::function<void()>& begin, const std::function<void()>& end,
                     const std::function<void()>& wait) {
  int argc = 0;
  const QCoreApplication application(argc, nullptr);
  Meeting begun(2);
  const std::jthread slow([&] {
    begin();
    begun.Arrive();
    AwaitMainAsleep();
    Linger();
    end();
  });
  begun.Arrive();
  wait();
}

}  // namespace

SCENARIO(blocking_call_and_wait) {
  const Threads threads;
  const std::unique_ptr<QThread> publisher(QThread::create(CallMain));
  publisher->start();
  publisher->wait();  // @qt_wait
}

SCENARIO(blocking_call_under_lock) {
  Threads threads;
  const std::lock_guard lock(frame_mu);
  threads.Call([] {});
}

SCENARIO(blocking_call_by_name_to_itself) {
  const Threads threads;
  QTimer timer;
  QMetaObject::invokeMethod(&timer, "stop", Qt::BlockingQueuedConnection);
  // Newer releases refuse that, and still hang in this.
  QMetaObject::invokeMethod(
      &timer, [] {}, Qt::BlockingQueuedConnection);
}

SCENARIO(blocking_signal_needs_held_lock) {
  Threads threads;
  QObject sender;
  QObject::connect(&sender, &QObject::objectNameChanged, &threads.remote, TakeFrame,
                   Qt::BlockingQueuedConnection);
  const std::lock_guard lock(frame_mu);
  sender.setObjectName("changed");  // @qt_signal
}

SCENARIO(blocking_signal_without_glib) {
  setenv("QT_NO_GLIB", "1", 1);
  blocking_signal_needs_held_lock();
}

SCENARIO(blocking_signal_to_a_loop_that_has_not_run) {
  int argc = 0;
  const QCoreApplication application(argc, nullptr);
  QObject sender;
  QObject::connect(&sender, &QObject::objectNameChanged, qApp, TakeFrame,
                   Qt::BlockingQueuedConnection);
  std::thread([&] { sender.setObjectName("changed"); }).join();
}

SCENARIO(qt_mutex) {
  static QMutex state_lock;
  Invert([] { state_lock.lock(); }, [] { frame_mu.lock(); });
}

SCENARIO(qt_recursive_mutex_and_rwlock) {
  static QRecursiveMutex state_lock;
  static QReadWriteLock index_lock;
  Invert([] { state_lock.lock(); }, [] { index_lock.lockForWrite(); });
}

SCENARIO(correct) {
  Threads threads;
  threads.Call(TakeFrame);
  QMutex mutex;
  QWaitCondition changed;
  bool is_done = false;
  const QMutexLocker lock(&mutex);
  QMetaObject::invokeMethod(&threads.remote, [&] {
    const QMutexLocker remote_lock(&mutex);
    Linger();
    is_done = true;
    changed.wakeOne();
  });
  while (!is_done) changed.wait(&mutex);
}

SCENARIO(slow_mutex) {
  QMutex mutex;
  AwaitSlowThread([&] { mutex.lock(); }, [&] { mutex.unlock(); },
                  [&] { const QMutexLocker lock(&mutex); });
}

SCENARIO(slow_semaphore) {
  QSemaphore done;
  AwaitSlowThread([] {}, [&] { done.release(); }, [&] { done.acquire(); });
}

SCENARIO(slow_future) {
  std::promise<void> done;
  AwaitSlowThread([] {}, [&] { done.set_value(); }, [&] { done.get_future().wait(); });
}

SCENARIO(blocking_signal_to_itself) {
  int argc = 0;
  const QCoreApplication application(argc, nullptr);
  QObject sender;
  QObject::connect(&sender, &QObject::objectNameChanged, qApp, TakeFrame,
                   Qt::BlockingQueuedConnection);
  sender.setObjectName("changed");
}
