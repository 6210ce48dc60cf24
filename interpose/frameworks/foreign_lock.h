// What all wrappers of other libraries' locks do. Those have no owner field, so the ledger is the
// only record of who holds one.
#pragma once

#include "interpose/recorder/holds.h"
#include "interpose/recorder/late.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

namespace waitgraph::shim {

inline ledger::Object ForeignLock(const void* lock, ledger::Kind kind, int mode = 0) {
  return ObjectAt(lock, kind, mode, CountedGeneration(lock));
}

// The lock is being initialised or destroyed.
inline void EndLifetime(const void* lock) {
  Add(GenerationCounter(lock), 1);
  if (thread_state.top != thread_state.holds) RecordLockReset(lock);
}

// `take` may block, and returns whether it got the lock.
template <typename Take>
bool AcquireThrough(const ledger::Object& lock, const Caller& caller, Take take) {
  const bool is_acquired =
      WaitIn({.object = lock, .is_scope = true}, caller, take, /*timeout_result=*/0) != 0;
  if (is_acquired) RecordAcquire(lock, caller);
  return is_acquired;
}

template <typename Function>
void LockThrough(Function& real, ledger::Kind kind, int mode, const Caller& caller, void* lock) {
  AcquireThrough(ForeignLock(lock, kind, mode), caller, [&] {
    real(lock);
    return true;
  });
}

// Returns `result`, which is what a try-lock gave.
template <typename Result>
Result Tried(Result result, const void* lock, ledger::Kind kind, int mode, const Caller& caller) {
  if (result) RecordAcquire(ForeignLock(lock, kind, mode | ledger::kGivesUp), caller);
  return result;
}

// `wait` lets go of `lock` and takes it back, where no wrapper sees that.
template <typename Wait>
long WaitReleasing(const void* condition, const void* lock, const Caller& caller, Wait wait) {
  const auto set_state = [lock](ledger::HoldState state) {
    const Recording recording;
    ledger::Hold* hold = recording ? FindHold(lock) : nullptr;
    if (hold == nullptr) return ledger::Object{};
    hold->lock.state = state;
    return hold->lock;
  };
  const ledger::Object mutex = set_state(ledger::HoldState::kSuspended);
  const WaitLevel level = BeginWait(
      {.object = ObjectAt(condition, ledger::Kind::kCondvar), .mutex = mutex, .is_scope = true},
      caller);
  const auto finish = [&] {
    EndWait(level);
    set_state(ledger::HoldState::kHeld);
  };
  const long result = Guarded(wait, finish);
  finish();
  return result;
}

}  // namespace waitgraph::shim
