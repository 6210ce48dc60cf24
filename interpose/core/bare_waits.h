// Waits for things that have no owner, and the wake-ups that end them.
#pragma once

#include <cerrno>

#include "interpose/core/hooks.h"
#include "interpose/core/points.h"
#include "interpose/core/pthread_locks.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

// `call` wakes whoever waits on `address`. `kind` is kSignal or kBroadcast.
template <typename Call>
WG_INLINE auto Wake(PointKind kind, const volatile void* address, const Caller& caller, Call call) {
  ReachPoint(kind, AsWord(address), caller);
  if (const Recording recording; recording) hooks::OnWake(recording, AsWord(address), caller);
  const PointOnLeaving signalled(PointKind::kSignalled, AsWord(address), caller);
  return call();
}

// On a futex, a semaphore or the like.
class BareWait {
 public:
  BareWait(const ledger::Object& object, const Caller& caller);
  void Finish(bool timed_out) const;

 private:
  WaitRequest request_;
  const Caller& caller_;
  WaitLevel level_ = kNoWait;
};

// On one of libc's condition variables, which unlocks and relocks the mutex past every wrapper. A
// cancelled waiter has the mutex back too.
class ConditionWait {
 public:
  ConditionWait(const void* condvar, Mutex mutex, int mode, const Caller& caller);
  void Finish(bool timed_out) const;

 private:
  WaitRequest request_;
  const Caller& caller_;
  Marks* marks_ = nullptr;
  WaitLevel level_ = kNoWait;
};

// On another library's condition, which does the same with `lock`. It is a scope, and no evidence.
class OpaqueConditionWait {
 public:
  // `wanted` is that lock, for a wait that begins without it.
  OpaqueConditionWait(const void* condition, const void* lock, const Caller& caller,
                      const ledger::Object& wanted = {});
  void Finish(bool timed_out) const;

 private:
  const void* lock_;
  WaitLevel level_ = kNoWait;
};

// Finishes one of those once `call` is left, by whatever way. `timed_out` is asked about its
// result.
template <typename Wait, typename Call, typename TimedOut>
long SleepIn(const Wait& wait, Call call, TimedOut timed_out) {
  const long result = Guarded(call, [&] { wait.Finish(false); });
  wait.Finish(timed_out(result));
  return result;
}

constexpr PointKind PointAfterWait(bool timed_out) {
  return timed_out ? PointKind::kTimedOut : PointKind::kWoken;
}

// `call` reports failure through errno.
template <typename Call>
long WaitForWake(const ledger::Object& object, const Caller& caller, Call call) {
  const auto timed_out = [](long result) { return result != 0 && errno == ETIMEDOUT; };
  ReachPoint(PointKind::kWait, object.address, caller);
  const long result = SleepIn(BareWait(object, caller), call, timed_out);
  ReachPoint(PointAfterWait(timed_out(result)), object.address, caller);
  return result;
}

template <typename AnyMutex, typename Call>
int WaitForCondition(const void* condvar, AnyMutex mutex, int mode, const Caller& caller,
                     Call call) {
  const auto timed_out = [](long result) {
    return OutcomeOf(AnyMutex::results(), static_cast<int>(result)) == Outcome::kTimedOut;
  };
  ReachPoint(PointKind::kWait, AsWord(condvar), caller);
  const long result = SleepIn(ConditionWait(condvar, mutex, mode, caller), call, timed_out);
  if (IsWatched()) [[unlikely]]
    hooks::AtPoint({PointAfterWait(timed_out(result)), AsWord(condvar), mutex.address()}, caller);
  return static_cast<int>(result);
}

template <typename Call>
long WaitReleasing(const void* condition, const void* lock, const Caller& caller, Call call) {
  ReachPoint(PointKind::kWait, AsWord(condition), caller);
  return SleepIn(OpaqueConditionWait(condition, lock, caller), call,
                 [](long /*result*/) { return false; });
}

}  // namespace waitgraph::shim
