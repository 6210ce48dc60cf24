// A lock whose bytes the shim neither reads nor marks, so that the ledger is the only record of who
// holds it. A family of these is one constant.
#pragma once

#include <cstdint>

#include "interpose/core/lock.h"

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
};

class OpaqueLock {
 public:
  WG_INLINE OpaqueLock(const LockFamily& family, const volatile void* address,
                       uint32_t generation = 0)
      : family_(family), generation_(generation), address_(address) {}

  WG_INLINE const volatile void* address() const { return address_; }
  WG_INLINE Results results() const { return family_.results; }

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
  bool MarkHandedOver(const Recording& /*recording*/) const { return family_.any_thread_releases; }

 private:
  LockFamily family_;
  uint32_t generation_;
  const volatile void* address_;
};

}  // namespace waitgraph::shim
