// The short cut through acquire.h for a free lock with a stamp. Each of these is the whole body of
// an exported function. Where it cannot go on, it jumps to the stage that it has reached.
#pragma once

#include <concepts>

#include "interpose/core/acquire.h"
#include "interpose/core/order_log.h"
#include "interpose/core/seen_chains.h"
#include "interpose/platform/libc.h"

namespace waitgraph::shim {

// The real calls behind one blocking wrapper.
template <typename T, typename L>
concept LockCalls = requires(L lock) {
  { T::kMode } -> std::convertible_to<int>;
  { T::TryFast(lock) } -> std::same_as<bool>;  // Only a thread on the fast path calls it.
  { T::Try(lock) } -> std::same_as<bool>;
  { T::Take(lock) } -> std::same_as<int>;
};

namespace fast_path {

// Calls `function` with the caller's registers as its last argument. They travel in registers, so
// that the fast path can leave by a jump and needs no room on its stack.
template <auto function, typename... Args>
WG_NOINLINE int CallWithCaller(uint64_t pc, uint64_t sp, uint64_t fp, Args... args) {
  return function(args..., Caller{pc, sp, fp});
}

template <auto function, typename... Args>
WG_INLINE int LeaveFor(Args... args) {
  const Caller caller = ThisCaller();
  return CallWithCaller<function>(caller.pc, caller.sp, caller.fp, args...);
}

template <typename Calls, typename L>
WG_INLINE auto TakeOf(L lock) {
  return [lock]() noexcept(noexcept(Calls::Take(lock))) { return Calls::Take(lock); };
}

template <typename Calls, typename L>
WG_INLINE int FromTheStart(L lock, const Caller& caller) {
  const auto try_first = [lock] { return libc::is_next_in_line && Calls::Try(lock); };
  return Acquire(lock, Calls::kMode, caller, try_first, TakeOf<Calls>(lock));
}

template <typename Calls, typename L>
WG_INLINE int FromTheWait(L lock, const Caller& caller) {
  return WaitAndAcquire(lock, Calls::kMode, caller, TakeOf<Calls>(lock));
}

template <auto& real, typename L>
WG_INLINE int FromTheTry(L lock, const Caller& caller) {
  return TryAcquire(lock, 0, caller, [lock] { return real(lock.address()); });
}

template <typename L>
WG_INLINE int FromTheHold(L lock, int mode, const Caller& caller) {
  if (const Recording recording; recording) AddTakenLock(recording, lock, mode, caller);
  return 0;
}

// The wrapper jumps here, so their caller is the same.
template <auto& real, typename L>
WG_NOINLINE int FromTheRelease(L lock) {
  return ReleaseSlowlyBy(lock, ThisCaller(), [lock] { return real(lock.address()); });
}

template <typename L>
WG_INLINE int FromTheSite(L lock, int mode, const Caller& caller) {
  if (const Recording recording; recording) LearnShape(recording, caller);
  return FromTheHold(lock, mode, caller);
}

// For a mutex that a feature has flagged, as it does every queue's.
template <int kMode, StampedLock L>
WG_INLINE int HoldFlagged(L lock, const Caller& caller) {
  const Recording recording;
  if (!recording) return 0;
  // Making it again is quicker than loading whole what has just been stored in parts.
  const auto object = [lock] { return StampedAt(lock.address(), L::kKind, kMode, lock.stamp()); };
  hooks::AfterAcquire(recording, object(), &lock.marks(), caller);
  ThreadState& thread = recording.thread();
  if (thread.top >= thread.limit) [[unlikely]] {
    AddHold(recording, object(), caller);
  } else if (!IsChainAtHand(thread, PushHold(thread, object(), caller))) {
    LogChainIfNew(recording);
  }
  return 0;
}

// For a mutex that is new, or a caller that has frame pointers.
template <int kMode, StampedLock L>
WG_INLINE int HoldAnyhow(L lock, const Caller& caller) {
  if (CanLearnShapeAt(caller.pc)) [[unlikely]]
    return CallWithCaller<FromTheSite<L>>(caller.pc, caller.sp, caller.fp, lock, kMode);
  ThreadState& thread = thread_state;
  uint64_t stamp = L::kHasOneHolder ? lock.stamp() : Load(lock.stamp());
  const bool is_new = L::kHasOneHolder && stamp == 0;
  if (is_new) lock.stamp() = stamp = NewStamp(thread);
  if constexpr (L::kHasOneHolder) {
    if ((stamp & kFeatureFlags) != 0 && (stamp & kHandedOver) == 0)
      return CallWithCaller<HoldFlagged<kMode, L>>(caller.pc, caller.sp, caller.fp, lock);
  }
  if (!lock.IsOrdinary(stamp) || (stamp & kStampFlags) != 0 || thread.top >= thread.limit)
    return CallWithCaller<FromTheHold<L>>(caller.pc, caller.sp, caller.fp, lock, kMode);
  const uint64_t chain =
      PushHold(thread, StampedAt(lock.address(), L::kKind, kMode, stamp), caller);
  if (is_new) return RecordFirstAcquisition(lock.stamp());
  return IsChainAtHand(thread, chain) ? 0 : RecordChainIfNew();
}

// For a recursive mutex, a writer, and whatever else only libc knows how to take.
template <typename Calls, StampedLock L>
WG_INLINE int FromTheRealTry(L lock, const Caller& caller) {
  if (!Calls::Try(lock))
    return CallWithCaller<FromTheWait<Calls, L>>(caller.pc, caller.sp, caller.fp, lock);
  return HoldAnyhow<Calls::kMode>(lock, caller);
}

// It is kept small enough to save no register, which would cost as much as all the rest.
template <int kMode, StampedLock L>
WG_INLINE int Hold(L lock) {
  ThreadState& thread = thread_state;
  const uint64_t stamp = L::kHasOneHolder ? lock.stamp() : Load(lock.stamp());
  if (stamp == 0 || !lock.IsOrdinary(stamp) || (stamp & kStampFlags) != 0 ||
      thread.top >= thread.limit) [[unlikely]] {
    return LeaveFor<HoldAnyhow<kMode, L>>(lock);
  }
  const Caller caller = ThisCaller();
  const auto is_at_hand = [&](ledger::Trail trail) WG_INLINE_LAMBDA {
    const auto capture = [&](ledger::Site& site) { CaptureWithoutFrames(caller, trail, site); };
    return IsChainAtHand(
        thread, PushHoldBy(thread, StampedAt(lock.address(), L::kKind, kMode, stamp), capture));
  };
  const SiteShape shape = ShapeAt(caller.pc);
  if (shape == SiteShape::kLargeFrame)
    return is_at_hand(ledger::Trail::kLargeFrame) ? 0 : RecordChainIfNew();
  if (shape == SiteShape::kSmallFrame && IsTrailInOnePage(caller.sp))
    return is_at_hand(ledger::Trail::kStackWords) ? 0 : RecordChainIfNew();
  return LeaveFor<HoldAnyhow<kMode, L>>(lock);
}

}  // namespace fast_path

template <typename Calls, StampedLock L>
requires LockCalls<Calls, L> WG_INLINE int AcquireFast(L lock) {
  using namespace fast_path;
  if (!IsFast(thread_state)) [[unlikely]]
    return LeaveFor<FromTheStart<Calls, L>>(lock);
  __builtin_prefetch(&lock.stamp());  // It may be on the next cache line.
  if (!Calls::TryFast(lock)) [[unlikely]]
    return LeaveFor<FromTheRealTry<Calls, L>>(lock);
  return Hold<Calls::kMode>(lock);
}

// For an exclusive try-lock. With a stamp, its only success is 0.
template <auto& real, StampedLock L>
WG_INLINE int TryAcquireFast(L lock) {
  using namespace fast_path;
  if (!IsFast(thread_state) || !lock.HasStamp()) [[unlikely]]
    return LeaveFor<FromTheTry<real, L>>(lock);
  const int result = real.resolved()(lock.address());
  return result != 0 ? result : Hold<ledger::kGivesUp>(lock);
}

template <auto& real, Lock L>
WG_INLINE int ReleaseFast(L lock) {
  if (!ReleaseNewest(lock.address())) [[unlikely]]
    return fast_path::FromTheRelease<real>(lock);
  if (libc::TryUnlockDirectly(lock.address())) [[likely]]
    return 0;
  return real.resolved()(lock.address());
}

}  // namespace waitgraph::shim
