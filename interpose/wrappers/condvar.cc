// pthread and C11 condition variables.
#include <pthread.h>
#include <threads.h>

#include "interpose/core/bare_waits.h"
#include "interpose/core/holds.h"
#include "interpose/evidence/channels.h"
#include "interpose/evidence/misuses.h"
#include "interpose/evidence/queues.h"
#include "interpose/evidence/signallers.h"
#include "interpose/evidence/wakes.h"
#include "interpose/platform/real.h"

using waitgraph::shim::kCondvarVersion;

WG_REAL_VERSION(pthread_cond_wait, kCondvarVersion);
WG_REAL_VERSION(pthread_cond_timedwait, kCondvarVersion);
WG_REAL_VERSION(pthread_cond_signal, kCondvarVersion);
WG_REAL_VERSION(pthread_cond_broadcast, kCondvarVersion);
WG_REAL_VERSION(pthread_cond_destroy, kCondvarVersion);
WG_REAL(pthread_cond_clockwait);
WG_REAL(cnd_wait);
WG_REAL(cnd_timedwait);
WG_REAL(cnd_signal);
WG_REAL(cnd_broadcast);

namespace waitgraph::shim {
namespace {

WG_NOINLINE void CheckMutexIsHeld(Mutex mutex, const Caller& caller) {
  const Recording recording;
  if (!recording || FindHold(recording, mutex.address()) != nullptr) return;
  const ledger::Object lock = mutex.Identify(0);
  if (mutex.IsDestroyed()) {
    NoteMisuse(recording, {IncidentKind::kUsedAfterDestroy, lock}, &caller);
  } else if (libc::IsFree(mutex.address()) ||
             (mutex.IsAnothers(recording) && !IsHandedOver(lock))) {
    NoteMisuse(recording, {IncidentKind::kWaitWithoutMutex, lock}, &caller);
  }
}

template <typename AnyMutex, typename Call>
WG_INLINE int CheckAndWait(const void* condvar, AnyMutex mutex, int mode, const Caller& caller,
                           Call call) {
  if (libc::OwnerOf(mutex.address()) != thread_state.tid || thread_state.tid == 0) [[unlikely]]
    CheckMutexIsHeld(mutex, caller);
  if (libc::IsProcessShared(static_cast<const pthread_cond_t*>(condvar))) NoteSharedObject(condvar);
  return WaitForCondition(condvar, mutex, mode, caller, [&] {
    CheckOneMutexPerCondition(condvar, mutex.address(), caller);
    return call();
  });
}

template <typename Call>
WG_INLINE int WakeWaiters(PointKind kind, const void* condvar, const Caller& caller, Call call) {
  return Wake(kind, condvar, caller, [&] {
    UnbindCondition(condvar);
    if (libc::IsProcessShared(static_cast<const pthread_cond_t*>(condvar)))
      NoteSharedObject(condvar);
    return call();
  });
}

}  // namespace

WG_EXPORT int pthread_cond_wait(pthread_cond_t* condvar, pthread_mutex_t* mutex) {
  return CheckAndWait(condvar, Mutex(mutex), 0, ThisCaller(),
                      [=] { return real_pthread_cond_wait(condvar, mutex); });
}

WG_EXPORT int pthread_cond_timedwait(pthread_cond_t* condvar, pthread_mutex_t* mutex,
                                     const timespec* deadline) {
  return CheckAndWait(condvar, Mutex(mutex), ledger::kGivesUp, ThisCaller(),
                      [=] { return real_pthread_cond_timedwait(condvar, mutex, deadline); });
}

WG_EXPORT_IF_PRESENT int pthread_cond_clockwait(pthread_cond_t* condvar, pthread_mutex_t* mutex,
                                                clockid_t clock, const timespec* deadline) {
  return CheckAndWait(condvar, Mutex(mutex), ledger::kGivesUp, ThisCaller(),
                      [=] { return real_pthread_cond_clockwait(condvar, mutex, clock, deadline); });
}

WG_EXPORT int pthread_cond_signal(pthread_cond_t* condvar) {
  return WakeWaiters(PointKind::kSignal, condvar, ThisCaller(),
                     [=] { return real_pthread_cond_signal(condvar); });
}

WG_EXPORT int pthread_cond_broadcast(pthread_cond_t* condvar) {
  return WakeWaiters(PointKind::kBroadcast, condvar, ThisCaller(),
                     [=] { return real_pthread_cond_broadcast(condvar); });
}

// glibc blocks here until every waiter has left.
WG_EXPORT int pthread_cond_destroy(pthread_cond_t* condvar) {
  WaitLevel level = kNoWait;
  if (const Recording recording; recording) {
    NoteCondvarDestroyed(recording, AsWord(condvar));
    level = PushWait(recording, {.object = ObjectAt(condvar, ledger::Kind::kCondvarWaiters)},
                     ThisCaller());
  }
  const int result = real_pthread_cond_destroy(condvar);
  if (const Recording recording; recording) {
    PopWait(recording, level, false);
    ForgetWake(recording, AsWord(condvar));
    CloseChannel(recording, AsWord(condvar));
  }
  return result;
}

WG_EXPORT int cnd_wait(cnd_t* condvar, mtx_t* mutex) {
  return CheckAndWait(condvar, C11Mutex(mutex), 0, ThisCaller(),
                      [=] { return real_cnd_wait(condvar, mutex); });
}

WG_EXPORT int cnd_timedwait(cnd_t* condvar, mtx_t* mutex, const timespec* deadline) {
  return CheckAndWait(condvar, C11Mutex(mutex), ledger::kGivesUp, ThisCaller(),
                      [=] { return real_cnd_timedwait(condvar, mutex, deadline); });
}

WG_EXPORT int cnd_signal(cnd_t* condvar) {
  return WakeWaiters(PointKind::kSignal, condvar, ThisCaller(),
                     [=] { return real_cnd_signal(condvar); });
}

WG_EXPORT int cnd_broadcast(cnd_t* condvar) {
  return WakeWaiters(PointKind::kBroadcast, condvar, ThisCaller(),
                     [=] { return real_cnd_broadcast(condvar); });
}

}  // namespace waitgraph::shim
