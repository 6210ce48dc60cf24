// Stands in for a release of Qt in which a QReadWriteLock is taken by a function that is new.
#include <mutex>

class QReadWriteLock {
 public:
  void lockWithPriority(int priority);  // NOLINT(readability-identifier-naming)
  void unlock();                        // NOLINT(readability-identifier-naming)

  int state = 0;
};

#ifdef IS_LIBRARY
void QReadWriteLock::lockWithPriority(int priority) { state = priority; }
void QReadWriteLock::unlock() { state = 0; }
#else
#include "tests/scenarios/programs/scenario.h"

SCENARIO(rwlocks_then_inversion) {
  static std::array<QReadWriteLock, 100> locks;
  for (QReadWriteLock& lock : locks) {
    lock.lockWithPriority(2);
    lock.unlock();
  }
  static std::mutex first;
  static std::mutex second;
  Invert([] { first.lock(); }, [] { second.lock(); });
}
#endif
