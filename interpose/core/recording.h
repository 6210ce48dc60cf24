// The gate through which everything but the fast path reaches the calling thread's records.
#pragma once

#include "interpose/core/thread_state.h"
#include "interpose/platform/atomics.h"

namespace waitgraph::shim {

// Opens the calling thread's slot. It is false when nothing can be recorded: there is no ledger or
// no room, or a signal handler has interrupted the shim. Pass on only one that is true, and never
// keep one across a call that can block or run the program's code.
class Recording {
 public:
  // What an open one holds. A frame that was abandoned loses it once the stack is used again.
  static constexpr uint64_t kOpenMark = 0x6e65'706f'6777'7f01;

  WG_INLINE Recording() {
    if (IsFast(thread_state)) [[likely]] {
      thread_state.fast_epoch = kNoEpoch;
      Claim();
    } else {
      OpenSlowly();
    }
  }

  // For a new thread, which takes over the slot that its creator prepared.
  explicit Recording(ThreadSlot& prepared);

  WG_INLINE ~Recording() {
    if (mark_ == 0) return;
    OrderForSignals();
    thread_state.opened_at = 0;
    OrderForSignals();
    thread_state.busy = false;
    thread_state.fast_epoch = thread_state.resume_epoch;
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  explicit operator bool() const { return mark_ != 0; }

  WG_INLINE ThreadState& thread() const { return thread_state; }
  WG_INLINE ThreadSlot& slot() const { return *thread_state.slot; }

 private:
  // Stands for the one that OpenFirstTime is opening, and closes nothing.
  struct Opening {};
  explicit Recording(Opening /*tag*/) {}

  WG_INLINE void Claim() {
    mark_ = kOpenMark;
    thread_state.busy = true;
    OrderForSignals();
    thread_state.opened_at = AsWord(&mark_);
    OrderForSignals();
  }

  void OpenSlowly();
  static bool OpenFirstTime();

  uint64_t mark_ = 0;
};

// The part of the thread's slot that readers see.
WG_INLINE ledger::Slot& OwnSlot(const Recording& recording) { return recording.slot().shared; }

// While any feature watches a thread, its locks leave the fast path and reach the hooks. Calls come
// in pairs, and a fork ends every watch.
void WatchLocks(const Recording& recording);
void UnwatchLocks(const Recording& recording);

// False in a signal handler that has interrupted the shim.
WG_INLINE bool IsWatched() {
  const ThreadState& thread = thread_state;
  if (IsFast(thread)) [[likely]]
    return false;
  if (thread.epoch != fork_page.epoch) {
    // The features decide when the thread gets its slot.
    if (const Recording recording; !recording) return false;
  }
  return thread.watchers != 0 && !thread.busy;
}

}  // namespace waitgraph::shim
