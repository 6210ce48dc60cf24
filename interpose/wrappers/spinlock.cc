// pthread spinlocks.
#include <pthread.h>

#include "interpose/core/acquire.h"
#include "interpose/core/opaque_lock.h"
#include "interpose/platform/real.h"

WG_REAL(pthread_spin_lock);
WG_REAL(pthread_spin_trylock);
WG_REAL(pthread_spin_unlock);
WG_REAL(pthread_spin_init);
WG_REAL(pthread_spin_destroy);

namespace waitgraph::shim {
namespace {

constexpr LockFamily kSpinlock{.kind = ledger::Kind::kSpinlock,
                               .any_thread_releases = true,
                               .wait_is_scope = false,
                               .results = Results::kErrorNumber};

}  // namespace

WG_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) {
  return Acquire(
      OpaqueLock(kSpinlock, lock), 0, ThisCaller(),
      [=] { return real_pthread_spin_trylock(lock) == 0; },
      [=] { return real_pthread_spin_lock(lock); });
}

WG_EXPORT int pthread_spin_trylock(pthread_spinlock_t* lock) {
  return TryAcquire(OpaqueLock(kSpinlock, lock), 0, ThisCaller(),
                    [=] { return real_pthread_spin_trylock(lock); });
}

WG_EXPORT int pthread_spin_unlock(pthread_spinlock_t* lock) {
  return ReleaseBy(OpaqueLock(kSpinlock, lock), [=] { return real_pthread_spin_unlock(lock); });
}

WG_EXPORT int pthread_spin_init(pthread_spinlock_t* lock, int shared) {
  EndLifetime(OpaqueLock(kSpinlock, lock), IncidentKind::kInitialisedInUse, ThisCaller());
  return real_pthread_spin_init(lock, shared);
}

WG_EXPORT int pthread_spin_destroy(pthread_spinlock_t* lock) {
  EndLifetime(OpaqueLock(kSpinlock, lock), IncidentKind::kDestroyedInUse, ThisCaller());
  return real_pthread_spin_destroy(lock);
}

}  // namespace waitgraph::shim
