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
WG_REAL(mtx_lock);
WG_REAL(mtx_trylock);
WG_REAL(mtx_timedlock);
WG_REAL(mtx_unlock);

namespace waitgraph::shim {
namespace {

struct MutexCalls {
  static constexpr int kMode = 0;

  WG_INLINE static bool CanTryFast(Mutex mutex) { return libc::IsDefault(mutex.address()); }
  WG_INLINE static bool TryFast(Mutex mutex) {
    return libc::TryLockDirectly(mutex.address(), thread_state.tid);
  }
  // A try-lock can leave a robust mutex that is beyond recovery locked.
  static bool Try(Mutex mutex) {
    return libc::IsPlain(mutex.address()) && real_pthread_mutex_trylock(mutex.address()) == 0;
  }
  static int Take(Mutex mutex) noexcept { return real_pthread_mutex_lock(mutex.address()); }
};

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

WG_EXPORT int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                      const timespec* deadline) {
  return Acquire(Mutex(mutex), ledger::kGivesUp, ThisCaller(),
                 [=] { return real_pthread_mutex_clocklock(mutex, clock, deadline); });
}

WG_EXPORT int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  return ReleaseFast<real_pthread_mutex_unlock>(Mutex(mutex));
}

WG_EXPORT int pthread_mutex_init(pthread_mutex_t* mutex, const pthread_mutexattr_t* attributes) {
  const int result = real_pthread_mutex_init(mutex, attributes);
  if (result != 0) return result;
  ForgetHoldsOn(mutex);
  if (!Mutex(mutex).HasStamp()) CountNewGeneration(mutex);
  return 0;
}

WG_EXPORT int pthread_mutex_destroy(pthread_mutex_t* mutex) {
  const int result = real_pthread_mutex_destroy(mutex);
  if (result == 0) ForgetHoldsOn(mutex);
  return result;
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
  Release(C11Mutex(mutex));
  return real_mtx_unlock(mutex);
}

}  // namespace waitgraph::shim
