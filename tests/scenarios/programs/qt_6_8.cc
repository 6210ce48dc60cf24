// Stands in for Qt 6.8, whose old lock functions call the new ones, and whose destructor is inline.
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
struct QDeadlineTimer {
  int64_t when = INT64_MAX;
  int64_t type = 0;
};

class QReadWriteLock {
 public:
  void lockForWrite();
  bool tryLockForWrite(QDeadlineTimer deadline);
  void unlock();

  int state = 0;
};
// NOLINTEND(readability-identifier-naming)

#ifdef IS_LIBRARY
bool QReadWriteLock::tryLockForWrite(QDeadlineTimer /*deadline*/) { return (state = 1) != 0; }
void QReadWriteLock::lockForWrite() { tryLockForWrite({}); }
void QReadWriteLock::unlock() { state = 0; }
#else
#include "tests/scenarios/programs/scenario.h"

namespace {

void Nest(QReadWriteLock& outer, QReadWriteLock& inner) {
  outer.lockForWrite();
  inner.lockForWrite();
  inner.unlock();
  outer.unlock();
}

// The shim sees no order between the two threads.
void NestBothWays(QReadWriteLock& one, QReadWriteLock& other) {
  std::atomic<bool> is_done = false;
  std::thread second([&] {
    while (!is_done) Pause();
    Nest(other, one);
  });
  Nest(one, other);
  is_done = true;
  second.join();
}

}  // namespace

SCENARIO(both_orders_of_globals) {
  static QReadWriteLock one;
  static QReadWriteLock other;
  NestBothWays(one, other);
}

SCENARIO(both_orders_of_locals) {
  QReadWriteLock one;
  QReadWriteLock other;
  NestBothWays(one, other);
}
#endif
