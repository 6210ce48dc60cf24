// A lock whose bytes the shim does not mark, and which name no owner, so that the ledger is the
// only record of who holds it. A family of these is one constant.
#pragma once

#include <cstdint>

#include "interpose/core/holds.h"
#include "interpose/core/library_check.h"
#include "interpose/core/lock.h"
#include "interpose/core/misuse.h"
#include "interpose/platform/foreign_memory.h"

namespace waitgraph::shim {

struct LockFamily {
  ledger::Kind kind;
  // A release by a thread with no hold is a hand-over, after which holding the lock proves nothing.
  bool any_thread_releases = false;
  // Its wrappers call EndLifetime. Otherwise its generation is the one given to OpaqueLock.
  bool counts_generations = true;
  // It blocks by means that other wrappers may see too, such as a futex.
  bool wait_is_scope = true;
  Results results = Results::kTruth;
  LibraryCheck* library = nullptr;  // For one whose functions differ between its releases.
};

// Its wrappers must then only pass the call on.
WG_INLINE bool IsLeftAlone(const LockFamily& family) {
  return family.library != nullptr && IsPartlyKnown(*family.library);
}

class OpaqueLock {
 public:
  WG_INLINE OpaqueLock(const LockFamily& family, const volatile void* address,
                       uint32_t generation = 0)
      : family_(family), generation_(generation), address_(address) {}

  WG_INLINE const volatile void* address() const { return address_; }
  WG_INLINE Results results() const { return family_.results; }

  // libc and libgomp do nothing to destroy a lock, so its memory may be gone by then.
  WG_INLINE bool MayBeRead(IncidentKind misuse) const {
    const bool is_never_read =
        family_.kind == ledger::Kind::kSpinlock || family_.kind == ledger::Kind::kOpenMpLock;
    return misuse != IncidentKind::kDestroyedInUse || !is_never_read || IsReadable(address_);
  }

  WG_INLINE ledger::Object Identify(int mode) const {
    return ObjectAt(address_, family_.kind, mode,
                    family_.counts_generations ? CountedGeneration(address_) : generation_);
  }
  WG_INLINE WaitRequest AsAwaited(int mode) const {
    return {.object = Identify(mode), .is_scope = family_.wait_is_scope};
  }
  WG_INLINE TakenLock AsTaken(const Recording& /*recording*/, int mode) const {
    return {Identify(mode)};
  }
  Unheld JudgeRelease(const Recording& /*recording*/) const {
    if (LooksFree()) return Unheld::kStray;
    return family_.any_thread_releases ? Unheld::kHandOver : Unheld::kNoNews;
  }
  // Zeroing its memory makes a new one, and that cannot be seen.
  static constexpr bool IsDestroyed() { return false; }

  WG_INLINE bool LooksFree() const { return shim::LooksFree(family_.kind, address_); }

 private:
  LockFamily family_;
  uint32_t generation_;
  const volatile void* address_;
};

// `lock` is about to be initialised or destroyed, as `misuse` says.
WG_INLINE void EndLifetime(OpaqueLock lock, IncidentKind misuse, const Caller& caller) {
  if (CountNewGeneration(lock.address()) && lock.MayBeRead(misuse) && !lock.LooksFree())
    CheckNotInUse(misuse, lock.address(), 0, caller);
  ForgetHoldsOn(lock.address());
}

// A condition wait is about to let go of `lock`.
WG_INLINE void CheckHeldForWait(OpaqueLock lock, const Caller& caller) {
  if (lock.address() != nullptr && lock.LooksFree())
    RecordMisuse(IncidentKind::kWaitWithoutMutex, lock.Identify(0), caller);
}

}  // namespace waitgraph::shim
