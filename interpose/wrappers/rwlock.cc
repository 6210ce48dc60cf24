// pthread rwlocks.
#include <pthread.h>

#include "interpose/core/fast_path.h"
#include "interpose/core/pthread_locks.h"
#include "interpose/platform/foreign_memory.h"
#include "interpose/platform/real.h"

WG_REAL(pthread_rwlock_rdlock);
WG_REAL(pthread_rwlock_wrlock);
WG_REAL(pthread_rwlock_tryrdlock);
WG_REAL(pthread_rwlock_trywrlock);
WG_REAL(pthread_rwlock_timedrdlock);
WG_REAL(pthread_rwlock_timedwrlock);
WG_REAL(pthread_rwlock_clockrdlock);
WG_REAL(pthread_rwlock_clockwrlock);
WG_REAL(pthread_rwlock_unlock);
WG_REAL(pthread_rwlock_init);
WG_REAL(pthread_rwlock_destroy);

namespace waitgraph::shim {
namespace {

using ledger::kGivesUp;
using ledger::kShared;

template <int kLockMode, auto& real_try, auto& real_lock>
struct RwlockCalls {
  static constexpr int kMode = kLockMode;

  WG_INLINE static bool TryFast(Rwlock lock) {
    return kMode == kShared && libc::TryReadLockDirectly(lock.address());
  }
  static bool Try(Rwlock lock) { return real_try(lock.address()) == 0; }
  static int Take(Rwlock lock) { return real_lock(lock.address()); }
};

using ReadCalls = RwlockCalls<kShared, real_pthread_rwlock_tryrdlock, real_pthread_rwlock_rdlock>;
using WriteCalls = RwlockCalls<0, real_pthread_rwlock_trywrlock, real_pthread_rwlock_wrlock>;

}  // namespace

WG_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t* lock) {
  return AcquireFast<ReadCalls>(Rwlock(lock));
}

WG_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t* lock) {
  return AcquireFast<WriteCalls>(Rwlock(lock));
}

WG_EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) {
  return TryAcquire(Rwlock(lock), kShared, ThisCaller(),
                    [=] { return real_pthread_rwlock_tryrdlock(lock); });
}

WG_EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) {
  return TryAcquire(Rwlock(lock), 0, ThisCaller(),
                    [=] { return real_pthread_rwlock_trywrlock(lock); });
}

WG_EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const timespec* deadline) {
  return Acquire(Rwlock(lock), kShared | kGivesUp, ThisCaller(),
                 [=] { return real_pthread_rwlock_timedrdlock(lock, deadline); });
}

WG_EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const timespec* deadline) {
  return Acquire(Rwlock(lock), kGivesUp, ThisCaller(),
                 [=] { return real_pthread_rwlock_timedwrlock(lock, deadline); });
}

WG_EXPORT_IF_PRESENT int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                                                    const timespec* deadline) {
  return Acquire(Rwlock(lock), kShared | kGivesUp, ThisCaller(),
                 [=] { return real_pthread_rwlock_clockrdlock(lock, clock, deadline); });
}

WG_EXPORT_IF_PRESENT int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                                                    const timespec* deadline) {
  return Acquire(Rwlock(lock), kGivesUp, ThisCaller(),
                 [=] { return real_pthread_rwlock_clockwrlock(lock, clock, deadline); });
}

WG_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* lock) {
  return ReleaseFast<real_pthread_rwlock_unlock>(Rwlock(lock));
}

WG_EXPORT int pthread_rwlock_init(pthread_rwlock_t* lock, const pthread_rwlockattr_t* attributes) {
  if (libc::MayBeInUse(lock)) CheckNotInUse(IncidentKind::kInitialisedInUse, lock, 0, ThisCaller());
  const int result = real_pthread_rwlock_init(lock, attributes);
  ForgetHoldsOn(lock);
  if (result == 0 && !Rwlock(lock).HasStamp()) CountNewGeneration(lock);
  return result;
}

// libc's does nothing, so a program may have been getting away with a null or stale pointer.
WG_EXPORT int pthread_rwlock_destroy(pthread_rwlock_t* lock) {
  if (IsReadable(lock)) {
    if (libc::MayBeInUse(lock)) CheckNotInUse(IncidentKind::kDestroyedInUse, lock, 0, ThisCaller());
    Rwlock(lock).MarkDestroyed();
  }
  return real_pthread_rwlock_destroy(lock);
}

}  // namespace waitgraph::shim
