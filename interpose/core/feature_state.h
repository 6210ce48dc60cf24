// Where a feature keeps what it knows of each thread, without the core knowing of it.
#pragma once

#include <cstddef>

#include "interpose/core/recording.h"
#include "interpose/core/slots.h"

namespace waitgraph::shim {

// For a `constinit thread_local`, which its feature resets in hooks::OnThreadStart. All of the
// shim's thread-locals must stay under 1 KiB together: they come out of every thread's stack.
template <typename State>
class PerThread {
 public:
  WG_INLINE State& Of(const Recording& /*recording*/) { return state_; }

 private:
  State state_{};
};

// For what is large, outlives its thread, or is read by others. It is zero in a new slot, and as it
// was left in a used one: see hooks::OnSlotReuse.
template <typename State>
class PerSlot {
 public:
  // Call in hooks::OnNewLedger.
  void Reserve() {
    static_assert(alignof(State) <= alignof(ThreadSlot));
    offset_ = ExtendSlots(sizeof(State));
  }

  WG_INLINE State& Of(const ThreadSlot& slot) const { return *At<State>(AsWord(&slot) + offset_); }

 private:
  size_t offset_ = 0;
};

}  // namespace waitgraph::shim
