// The short cut through acquire.h for a free lock with a stamp. Each of these is the whole body of
// an exported function. Where it cannot go on, it jumps to the stage that it has reached.
#pragma once

#include <concepts>

#include "interpose/core/acquire.h"
#include "interpose/core/order_log.h"
#include "interpose/platform/libc.h"

namespace waitgraph::shim {

// The real calls behind one blocking wrapper.
template <typename T, typename L>
concept LockCalls = requires(L lock) {
  { T::kMode } -> std::convertible_to<int>;
  { T::CanTryFast(lock) } -> std::same_as<bool>;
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

template <StampedLock L>
WG_INLINE int Hold(L lock, int mode) {
  ThreadState& thread = thread_state;
  uint64_t stamp = L::kHasOneHolder ? lock.stamp() : Load(lock.stamp());
  const bool is_new = L::kHasOneHolder && stamp == 0;
  if (is_new) [[unlikely]]
    lock.stamp() = stamp = NewStamp(thread);
  if (!lock.IsOrdinary(stamp) || (stamp & kStampFlags) != 0 || thread.top >= thread.limit)
      [[unlikely]] {
    return LeaveFor<FromTheHold<L>>(lock, mode);
  }
  const ledger::Object held = StampedAt(lock.address(), L::kKind, mode, stamp);
  if (!PushHold(thread, held, ThisCaller())) [[likely]]
    return 0;
  return is_new ? RecordFirstAcquisition(lock.stamp()) : RecordNewChain();
}

}  // namespace fast_path

template <typename Calls, StampedLock L>
requires LockCalls<Calls, L> WG_INLINE int AcquireFast(L lock) {
  using namespace fast_path;
  if (!IsFast(thread_state) || !libc::is_next_in_line || !Calls::CanTryFast(lock)) [[unlikely]]
    return LeaveFor<FromTheStart<Calls, L>>(lock);
  if (!Calls::TryFast(lock)) [[unlikely]]
    return LeaveFor<FromTheWait<Calls, L>>(lock);
  return Hold(lock, Calls::kMode);
}

// For an exclusive try-lock. With a stamp, its only success is 0.
template <auto& real, StampedLock L>
WG_INLINE int TryAcquireFast(L lock) {
  using namespace fast_path;
  if (!IsFast(thread_state) || !lock.HasStamp()) [[unlikely]]
    return LeaveFor<FromTheTry<real, L>>(lock);
  const int result = real.resolved()(lock.address());
  return result != 0 ? result : Hold(lock, ledger::kGivesUp);
}

template <auto& real, Lock L>
WG_INLINE int ReleaseFast(L lock) {
  if (!ReleaseNewest(lock.address())) [[unlikely]]
    return fast_path::FromTheRelease<real>(lock);
  return real.resolved()(lock.address());
}

}  // namespace waitgraph::shim
