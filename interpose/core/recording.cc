#include "interpose/core/recording.h"

#include "interpose/core/fork.h"
#include "interpose/core/process.h"
#include "interpose/core/slots.h"
#include "interpose/core/threads.h"

namespace waitgraph::shim {

constinit thread_local ThreadState thread_state;
ForkPage fork_page;

Recording::Recording(ThreadSlot& prepared) : open_(true) {
  ThreadState& thread = thread_state;
  thread.busy = true;
  OrderForSignals();
  // A sanitizer's start-up code, or a signal handler, may have claimed a slot already.
  if (thread.slot != nullptr) ReleaseSlot(*thread.slot);
  thread.stack_span = 0;
  AdoptSlot(*this, prepared);
}

bool Recording::OpenSlowly() {
  ThreadState& thread = thread_state;
  if (thread.busy) return false;
  thread.busy = true;
  OrderForSignals();
  return thread.epoch == fork_page.epoch || OpenFirstTime();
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
  thread.resume_epoch = kNoEpoch;
}

void UnwatchLocks(const Recording& recording) {
  ThreadState& thread = recording.thread();
  if (--thread.watchers == 0) thread.resume_epoch = thread.epoch;
}

}  // namespace waitgraph::shim
