// pthread spinlocks.
#include <pthread.h>

#include "interpose/recorder/holds.h"
#include "interpose/recorder/real.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

WG_REAL(pthread_spin_lock);
WG_REAL(pthread_spin_trylock);
WG_REAL(pthread_spin_unlock);
WG_REAL(pthread_spin_init);

namespace waitgraph::shim {
namespace {

ledger::Object SpinlockObject(const pthread_spinlock_t* lock, int mode = 0) {
  return ObjectAt(lock, ledger::Kind::kSpinlock, mode, CountedGeneration(lock));
}

}  // namespace

WG_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) {
  int result = real_pthread_spin_trylock(lock);
  if (result != 0) {
    result = WaitIn({.object = SpinlockObject(lock)}, ThisCaller(),
                    [lock] { return real_pthread_spin_lock(lock); });
  }
  if (result == 0) RecordAcquire(SpinlockObject(lock), ThisCaller());
  return result;
}

WG_EXPORT int pthread_spin_trylock(pthread_spinlock_t* lock) {
  const int result = real_pthread_spin_trylock(lock);
  if (result == 0) RecordAcquire(SpinlockObject(lock, ledger::kGivesUp), ThisCaller());
  return result;
}

WG_EXPORT int pthread_spin_unlock(pthread_spinlock_t* lock) {
  RecordReleaseByAnyone(SpinlockObject(lock));
  return real_pthread_spin_unlock(lock);
}

WG_EXPORT int pthread_spin_init(pthread_spinlock_t* lock, int shared) {
  if (thread_state.top != thread_state.holds) RecordLockReset(lock);
  Add(GenerationCounter(lock), 1);
  return real_pthread_spin_init(lock, shared);
}

}  // namespace waitgraph::shim
