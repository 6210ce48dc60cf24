#include "interpose/core/recording.h"

#include "interpose/core/fork.h"
#include "interpose/core/jumps.h"
#include "interpose/core/process.h"
#include "interpose/core/slots.h"
#include "interpose/core/threads.h"

namespace waitgraph::shim {

constinit thread_local ThreadState thread_state;
ForkPage fork_page;

Recording::Recording(ThreadSlot& prepared) {
  ThreadState& thread = thread_state;
  thread.fast_epoch = kNoEpoch;
  Claim();
  // A sanitizer's start-up code, or a signal handler, may have claimed a slot already.
  if (thread.slot != nullptr) GiveUpEarlySlot(thread);
  thread.stack = {};
  AdoptSlot(*this, prepared);
}

WG_NOINLINE void Recording::OpenSlowly() {
  ThreadState& thread = thread_state;
  if (thread.busy && !CloseRecordingIfAbandoned(StackPointer())) return;
  thread.fast_epoch = kNoEpoch;
  Claim();
  if (thread.epoch != fork_page.epoch && !OpenFirstTime()) mark_ = thread.opened_at = 0;
}

WG_NOINLINE bool Recording::OpenFirstTime() {
  if (ThreadSlot* slot = EnsureProcessStarted() ? ClaimSlot() : nullptr) {
    const Recording opening{Opening{}};
    AdoptSlot(opening, *slot);
    RestoreStateAfterFork(opening);
  }
  thread_state.busy = thread_state.epoch == fork_page.epoch;
  return thread_state.busy;
}

void WatchLocks(const Recording& recording) {
  ThreadState& thread = recording.thread();
  ++thread.watchers;
  ChoosePath(thread);
}

void UnwatchLocks(const Recording& recording) {
  ThreadState& thread = recording.thread();
  --thread.watchers;
  ChoosePath(thread);
}

}  // namespace waitgraph::shim
