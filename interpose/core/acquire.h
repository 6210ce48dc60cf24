// The one sequence by which every lock is taken, and the one by which it is released:
//
//   announce -> try -> publish the wait, and block -> record the hold
//
// Most wrappers need only Acquire, TryAcquire and ReleaseBy. One whose stages are far apart, as a
// callback's or an annotation's are, calls the stages itself. fast_path.h has a short cut through
// the same stages.
#pragma once

#include <type_traits>

#include "interpose/core/holds.h"
#include "interpose/core/hooks.h"
#include "interpose/core/lock.h"
#include "interpose/core/misuse.h"
#include "interpose/core/points.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

// --- The stages ---

template <Lock L>
WG_INLINE void AnnounceAcquire(L lock, const Caller& caller) {
  ReachPoint(PointKind::kLock, AsWord(lock.address()), caller);
}

template <Lock L>
WG_INLINE WaitLevel BeginLockWait(L lock, int mode, const Caller& caller) {
  const Recording recording;
  return recording ? PushWait(recording, lock.AsAwaited(mode), caller) : kNoWait;
}

template <Lock L>
WG_INLINE void AddTakenLock(const Recording& recording, L lock, int mode, const Caller& caller) {
  const auto [object, marks] = lock.AsTaken(recording, mode);
  if (lock.IsDestroyed()) [[unlikely]]
    hooks::OnMisuse(recording, {IncidentKind::kUsedAfterDestroy, lock.Identify(mode)}, &caller);
  if (object.kind == ledger::Kind::kNone) return;
  if (recording.thread().watchers != 0 || (marks != nullptr && (marks->stamp & kFeatureFlags) != 0))
    hooks::AfterAcquire(recording, object, marks, caller);
  AddHold(recording, object, caller);
}

// `level` is kNoWait if the thread did not wait.
template <Lock L>
void FinishAcquire(L lock, int mode, const Caller& caller, WaitLevel level, Outcome outcome) {
  if (level == kNoWait && outcome != Outcome::kAcquired) return;
  const Recording recording;
  if (!recording) return;
  if (level != kNoWait) PopWait(recording, level, outcome == Outcome::kTimedOut);
  if (outcome == Outcome::kAcquired) AddTakenLock(recording, lock, mode, caller);
}

// Some errors of libc's are the program's fault.
template <Lock L>
WG_INLINE void CheckResult(L lock, int mode, const Caller& caller, int result) {
  if (lock.results() == Results::kTruth || result == 0) [[likely]]
    return;
  if (result == EDEADLK) {
    RecordRefusedRelock(lock.Identify(mode), caller);
  } else if (lock.IsDestroyed()) {
    RecordMisuse(IncidentKind::kUsedAfterDestroy, lock.Identify(mode), caller);
  }
}

template <Lock L>
WG_INLINE void CheckForDeadOwner(L lock, int result) {
  if (lock.results() != Results::kErrorNumber || result != EOWNERDEAD) [[likely]]
    return;
  if (const Recording recording; recording) hooks::OnOwnerDied(recording, AsWord(lock.address()));
}

// All the stages after a try that failed. A `take` that is noexcept is spared the unwind guard.
template <Lock L, typename Take>
int WaitAndAcquire(L lock, int mode, const Caller& caller, Take take) {
  const auto call = [&]() -> int {
    if constexpr (std::is_void_v<std::invoke_result_t<Take>>) {
      take();
      return SuccessOf(lock.results());
    } else {
      return take();
    }
  };
  const WaitLevel level = BeginLockWait(lock, mode, caller);
  int result = 0;
  if constexpr (std::is_nothrow_invocable_v<Take>) {
    result = call();
  } else {
    result = static_cast<int>(Guarded(call, [level] { EndWait(level); }));
  }
  CheckForDeadOwner(lock, result);
  FinishAcquire(lock, mode, caller, level, OutcomeOf(lock.results(), result));
  CheckResult(lock, mode, caller, result);
  return result;
}

// --- The whole sequence. These return what the family's own function would ---

// `take` may block. `try_first` does not, and returns whether it took the lock, which keeps the
// cost of publishing a wait off the uncontended path.
template <Lock L, typename Try, typename Take>
int Acquire(L lock, int mode, const Caller& caller, Try try_first, Take take) {
  AnnounceAcquire(lock, caller);
  if (!try_first()) return WaitAndAcquire(lock, mode, caller, take);
  FinishAcquire(lock, mode, caller, kNoWait, Outcome::kAcquired);
  return SuccessOf(lock.results());
}

template <Lock L, typename Take>
int Acquire(L lock, int mode, const Caller& caller, Take take) {
  constexpr auto kNoTry = [] { return false; };
  return Acquire(lock, mode, caller, kNoTry, take);
}

// For the program's own try-lock.
template <Lock L, typename Attempt>
int TryAcquire(L lock, int mode, const Caller& caller, Attempt attempt) {
  mode |= ledger::kGivesUp;
  AnnounceAcquire(lock, caller);
  const int result = attempt();
  CheckForDeadOwner(lock, result);
  FinishAcquire(lock, mode, caller, kNoWait, OutcomeOf(lock.results(), result));
  if (result != EDEADLK) CheckResult(lock, mode, caller, result);  // A try could not have hung.
  return result;
}

// --- Release. It comes before the real call, after which the lock may be gone ---

// Returns false unless `address` is the newest hold of a thread on the fast path.
WG_INLINE bool ReleaseNewest(const volatile void* address) {
  return IsFast(thread_state) && PopHold(thread_state, address);
}

template <Lock L>
WG_NOINLINE void ReleaseSlowly(L lock, const Caller& caller) {
  ReachPoint(PointKind::kUnlock, AsWord(lock.address()), caller);
  const Recording recording;
  if (!recording) return;
  if (ledger::Hold* hold = FindHold(recording, lock.address())) return RemoveHold(recording, *hold);
  switch (lock.JudgeRelease(recording)) {
    case Unheld::kNoNews:
      return;
    case Unheld::kStray:
      return RecordStrayUnlock(recording, lock.Identify(0), caller);
    case Unheld::kHandOver:
      return RecordHandOver(recording, lock.Identify(0), caller);
    case Unheld::kDestroyed:
      return hooks::OnMisuse(recording, {IncidentKind::kUsedAfterDestroy, lock.Identify(0)},
                             &caller);
  }
}

template <Lock L>
WG_INLINE void Release(L lock, const Caller& caller) {
  // An annotation may name null, which is the address in the sentinel below the first hold.
  if (lock.address() == nullptr || !ReleaseNewest(lock.address())) [[unlikely]]
    ReleaseSlowly(lock, caller);
}

template <Lock L, typename Call>
WG_INLINE auto ReleaseSlowlyBy(L lock, const Caller& caller, Call unlock) {
  ReleaseSlowly(lock, caller);
  const PointOnLeaving unlocked(PointKind::kUnlocked, AsWord(lock.address()), caller);
  return unlock();
}

// The whole body of an exported function.
template <Lock L, typename Call>
WG_INLINE auto ReleaseBy(L lock, Call unlock) {
  if (ReleaseNewest(lock.address())) [[likely]]
    return unlock();
  return ReleaseSlowlyBy(lock, ThisCaller(), unlock);
}

}  // namespace waitgraph::shim
