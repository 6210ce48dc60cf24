// pthread and C11 mutexes.
#include <pthread.h>
#include <threads.h>

#include "interpose/core/fast_path.h"
#include "interpose/core/pthread_locks.h"
#include "interpose/platform/real.h"

WG_REAL(pthread_mutex_lock);
WG_REAL(pthread_mutex_trylock);
WG_REAL(pthread_mutex_timedlock);
WG_REAL(pthread_mutex_clocklock);
WG_REAL(pthread_mutex_unlock);
WG_REAL(pthread_mutex_init);
WG_REAL(pthread_mutex_destroy);
WG_REAL(mtx_init);
WG_REAL(mtx_destroy);
WG_REAL(mtx_lock);
WG_REAL(mtx_trylock);
WG_REAL(mtx_timedlock);
WG_REAL(mtx_unlock);

namespace waitgraph::shim {
namespace {

struct MutexCalls {
  static constexpr int kMode = 0;

  WG_INLINE static bool TryFast(Mutex mutex) {
    return libc::TryLockDirectly(mutex.address(), thread_state.tid);
  }
  // A try-lock can leave a robust mutex that is beyond recovery locked.
  static bool Try(Mutex mutex) {
    return libc::IsPlain(mutex.address()) && real_pthread_mutex_trylock(mutex.address()) == 0;
  }
  static int Take(Mutex mutex) noexcept { return real_pthread_mutex_lock(mutex.address()); }
};

WG_INLINE void CheckUnused(IncidentKind misuse, pthread_mutex_t* mutex, const Caller& caller) {
  if (libc::MayBeInUse(mutex)) [[unlikely]]
    CheckNotInUse(misuse, mutex, libc::OwnerOf(mutex), caller);
}

template <typename Call>
WG_INLINE int InitMutex(pthread_mutex_t* mutex, const Caller& caller, Call call) {
  CheckUnused(IncidentKind::kInitialisedInUse, mutex, caller);
  const int result = call();
  if (result != 0) return result;
  ForgetHoldsOn(mutex);
  if (!Mutex(mutex).HasStamp()) CountNewGeneration(mutex);
  return 0;
}

template <typename Call>
WG_INLINE int DestroyMutex(pthread_mutex_t* mutex, const Caller& caller, Call call) {
  if (libc::IsDestroyed(mutex)) [[unlikely]]
    RecordMisuse(IncidentKind::kUsedAfterDestroy, Mutex(mutex).Identify(0), caller);
  CheckUnused(IncidentKind::kDestroyedInUse, mutex, caller);
  if (!Mutex(mutex).HasStamp() && libc::IsFree(mutex)) CountNewGeneration(mutex);
  const int result = call();
  if (result == 0) ForgetHoldsOn(mutex);
  return result;
}

}  // namespace

WG_EXPORT int pthread_mutex_lock(pthread_mutex_t* mutex) {
  return AcquireFast<MutexCalls>(Mutex(mutex));
}

WG_EXPORT int pthread_mutex_trylock(pthread_mutex_t* mutex) {
  return TryAcquireFast<real_pthread_mutex_trylock>(Mutex(mutex));
}

WG_EXPORT int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* deadline) {
  return Acquire(Mutex(mutex), ledger::kGivesUp, ThisCaller(),
                 [=] { return real_pthread_mutex_timedlock(mutex, deadline); });
}

WG_EXPORT_IF_PRESENT int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                                 const timespec* deadline) {
  return Acquire(Mutex(mutex), ledger::kGivesUp, ThisCaller(),
                 [=] { return real_pthread_mutex_clocklock(mutex, clock, deadline); });
}

WG_EXPORT int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  return ReleaseFast<real_pthread_mutex_unlock>(Mutex(mutex));
}

WG_EXPORT int pthread_mutex_init(pthread_mutex_t* mutex, const pthread_mutexattr_t* attributes) {
  return InitMutex(mutex, ThisCaller(), [=] { return real_pthread_mutex_init(mutex, attributes); });
}

WG_EXPORT int pthread_mutex_destroy(pthread_mutex_t* mutex) {
  return DestroyMutex(mutex, ThisCaller(), [=] { return real_pthread_mutex_destroy(mutex); });
}

WG_EXPORT int mtx_init(mtx_t* mutex, int type) {
  return InitMutex(libc::AsPthread(mutex), ThisCaller(),
                   [=] { return real_mtx_init(mutex, type); });
}

WG_EXPORT void mtx_destroy(mtx_t* mutex) {
  DestroyMutex(libc::AsPthread(mutex), ThisCaller(), [=] {
    real_mtx_destroy(mutex);
    return libc::IsDestroyed(libc::AsPthread(mutex)) ? 0 : EBUSY;
  });
}

WG_EXPORT int mtx_lock(mtx_t* mutex) {
  return Acquire(
      C11Mutex(mutex), 0, ThisCaller(), [=] { return real_mtx_trylock(mutex) == thrd_success; },
      [=] { return real_mtx_lock(mutex); });
}

WG_EXPORT int mtx_trylock(mtx_t* mutex) {
  return TryAcquire(C11Mutex(mutex), 0, ThisCaller(), [=] { return real_mtx_trylock(mutex); });
}

WG_EXPORT int mtx_timedlock(mtx_t* mutex, const timespec* deadline) {
  return Acquire(C11Mutex(mutex), ledger::kGivesUp, ThisCaller(),
                 [=] { return real_mtx_timedlock(mutex, deadline); });
}

WG_EXPORT int mtx_unlock(mtx_t* mutex) {
  return ReleaseBy(C11Mutex(mutex), [=] { return real_mtx_unlock(mutex); });
}

}  // namespace waitgraph::shim
