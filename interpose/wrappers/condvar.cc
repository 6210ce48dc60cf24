// pthread and C11 condition variables. The version script exports the pthread ones as GLIBC_2.3.2
// only, so that callers of the obsolete ABI go straight to libc.
#include <pthread.h>
#include <threads.h>

#include "interpose/recorder/holds.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/queues.h"
#include "interpose/recorder/real.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/wakes.h"

#if defined(__x86_64__)
constexpr const char* kCondvarVersion = "GLIBC_2.3.2";
#else
constexpr const char* kCondvarVersion = nullptr;  // There has only ever been one.
#endif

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

// glibc unlocks and relocks the mutex without going through any wrapper.
class ConditionWait {
 public:
  ConditionWait(const void* condvar, pthread_mutex_t* mutex, int mode, const Caller& caller)
      : mutex_(mutex), caller_(caller) {
    const Recording recording;
    if (!recording) return;
    request_.object = ObjectAt(condvar, ledger::Kind::kCondvar, mode);
    request_.mutex = MutexObject(mutex);
    ledger::Hold* hold = FindHold(mutex);
    if (hold != nullptr && IsPlain(mutex) && !IsInsideScope()) {
      request_.may_be_call = NotePark(mutex, condvar, *hold);
    }
    if (ledger::Incident* call = thread_state.declared_call) ExceptLock(*call, AsWord(mutex));
    if (hold != nullptr) hold->lock.state = ledger::HoldState::kSuspended;
    level_ = PushBareWait(request_, caller);
  }

  // A cancelled waiter has the mutex back too.
  void Finish(bool timed_out) const {
    const Recording recording;
    if (!recording || level_ == kNoWait) return;
    PopBareWait(request_, caller_, level_, timed_out);
    ledger::Hold* hold = FindHold(mutex_);
    if (hold == nullptr) return;
    if (IsPlain(mutex_)) NoteUnpark(mutex_);
    hold->lock.state = ledger::HoldState::kHeld;
    if (hold + 1 != thread_state.top) {
      // The relock came after the locks that were taken under this one.
      RemoveHold(*hold);
      AddHold(request_.mutex, caller_);
    }
  }

 private:
  pthread_mutex_t* mutex_;
  Caller caller_;
  WaitRequest request_{};
  WaitLevel level_ = kNoWait;
};

template <typename Call>
int WaitOn(const void* condvar, void* mutex, int mode, const Caller& caller, Call call,
           int timeout_result = ETIMEDOUT) {
  const ConditionWait wait(condvar, static_cast<pthread_mutex_t*>(mutex), mode, caller);
  const auto result = static_cast<int>(Guarded(call, [&] { wait.Finish(false); }));
  wait.Finish(result == timeout_result);
  return result;
}

}  // namespace

WG_EXPORT int pthread_cond_wait(pthread_cond_t* condvar, pthread_mutex_t* mutex) {
  return WaitOn(condvar, mutex, 0, ThisCaller(),
                [=] { return real_pthread_cond_wait(condvar, mutex); });
}

WG_EXPORT int pthread_cond_timedwait(pthread_cond_t* condvar, pthread_mutex_t* mutex,
                                     const timespec* deadline) {
  return WaitOn(condvar, mutex, ledger::kGivesUp, ThisCaller(),
                [=] { return real_pthread_cond_timedwait(condvar, mutex, deadline); });
}

WG_EXPORT int pthread_cond_clockwait(pthread_cond_t* condvar, pthread_mutex_t* mutex,
                                     clockid_t clock, const timespec* deadline) {
  return WaitOn(condvar, mutex, ledger::kGivesUp, ThisCaller(),
                [=] { return real_pthread_cond_clockwait(condvar, mutex, clock, deadline); });
}

WG_EXPORT int pthread_cond_signal(pthread_cond_t* condvar) {
  RecordWake(condvar, ThisCaller());
  return real_pthread_cond_signal(condvar);
}

WG_EXPORT int pthread_cond_broadcast(pthread_cond_t* condvar) {
  RecordWake(condvar, ThisCaller());
  return real_pthread_cond_broadcast(condvar);
}

// glibc blocks here until every waiter has left.
WG_EXPORT int pthread_cond_destroy(pthread_cond_t* condvar) {
  WaitLevel level = kNoWait;
  if (const Recording recording; recording) {
    NoteCondvarDestroyed(condvar);
    level = PushWait({.object = ObjectAt(condvar, ledger::Kind::kCondvarWaiters)}, ThisCaller());
  }
  const int result = real_pthread_cond_destroy(condvar);
  if (const Recording recording; recording) {
    PopWait(level, false);
    ForgetWake(condvar);
  }
  return result;
}

WG_EXPORT int cnd_wait(cnd_t* condvar, mtx_t* mutex) {
  return WaitOn(condvar, mutex, 0, ThisCaller(), [=] { return real_cnd_wait(condvar, mutex); });
}

WG_EXPORT int cnd_timedwait(cnd_t* condvar, mtx_t* mutex, const timespec* deadline) {
  return WaitOn(
      condvar, mutex, ledger::kGivesUp, ThisCaller(),
      [=] { return real_cnd_timedwait(condvar, mutex, deadline); }, thrd_timedout);
}

WG_EXPORT int cnd_signal(cnd_t* condvar) {
  RecordWake(condvar, ThisCaller());
  return real_cnd_signal(condvar);
}

WG_EXPORT int cnd_broadcast(cnd_t* condvar) {
  RecordWake(condvar, ThisCaller());
  return real_cnd_broadcast(condvar);
}

}  // namespace waitgraph::shim
