#include "interpose/core/jumps.h"

#include <csignal>

#include "interpose/core/arena.h"
#include "interpose/core/holds.h"
#include "interpose/core/modules.h"
#include "interpose/core/stack_window.h"
#include "interpose/core/waits.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

bool MayBeOnSignalStack(uint64_t address) {
  stack_t stack{};
  return Sys(SYS_sigaltstack, nullptr, &stack) != 0 ||
         address - AsWord(stack.ss_sp) < stack.ss_size;
}

// A handler may also jump within itself, on a stack of its own, or to a fiber that comes back.
bool JumpLeaves(const ThreadState& thread, uint64_t frame, uint64_t sp, uint64_t target) {
  if (target < frame || IsInOwnStack(thread, frame) != IsInOwnStack(thread, target)) return false;
  return sp < frame || target < sp || !MayBeOnSignalStack(target);
}

// A scope that the program has declared ends only when the program says so.
bool EndsWithItsCall(const ledger::Wait& wait) {
  using ledger::Kind;
  const Kind kind = wait.object.kind;
  return wait.is_scope == 0 || kind == Kind::kStaticGuard || kind == Kind::kGlibMutex ||
         kind == Kind::kQtMutex || kind == Kind::kQtRwlock || kind == Kind::kAbslMutex ||
         kind == Kind::kOpenMpLock || kind == Kind::kCondvar;
}

void CloseAbandonedRecording(ThreadState& thread) {
  thread.opened_at = 0;
  thread.busy = false;
  if (thread.epoch != fork_page.epoch) return;
  const Recording recording;
  AbandonListing(recording);
  RepairHolds(recording);
}

void RepairFastPath() {
  if (const Recording recording; recording && IsMidUpdate(recording.thread())) {
    RepairHolds(recording);
  }
}

}  // namespace

void RecordJump(uint64_t sp, uint64_t target) {
  ThreadState& thread = thread_state;
  if (thread.epoch != fork_page.epoch) return;
  const auto leaves = [&](uint64_t frame) { return JumpLeaves(thread, frame, sp, target); };
  if (thread.busy) {
    // If the jump stays inside the handler, the Recording will close by itself.
    // One that is only just opening or closing has nothing half done.
    if (thread.opened_at != 0 && !leaves(thread.opened_at)) return;
    if (!IsInOwnStack(thread, target)) return NoteGap(ledger::Gap::kInterrupted);
    CloseAbandonedRecording(thread);
  }
  RepairFastPath();
  const Recording recording;
  if (!recording) return;
  const ledger::Slot& slot = OwnSlot(recording);
  while (slot.wait_depth > 0 && slot.wait_depth <= ledger::kMaxNestedWaits) {
    const ledger::Wait& wait = slot.waits[slot.wait_depth - 1];
    if (!EndsWithItsCall(wait) || !leaves(wait.site.sp())) break;
    PopWait(recording, slot.wait_depth, false);
  }
  // libc lets the next caller of pthread_once start afresh.
  while (!HoldsNothing(recording) && NewestLock(recording).kind == ledger::Kind::kOnce &&
         leaves(thread.top[-1].site.sp())) {
    RemoveHold(recording, thread.top[-1]);
  }
}

void CloseAllAbandoned() {
  if (thread_state.busy) CloseAbandonedRecording(thread_state);
  RepairFastPath();
}

bool CloseRecordingIfAbandoned(uint64_t sp) {
  ThreadState& thread = thread_state;
  const uint64_t frame = thread.opened_at;
  if (thread.epoch != fork_page.epoch || !IsInOwnStack(thread, sp) || frame < thread.window.low ||
      frame >= thread.window.high) {
    return false;
  }
  const bool is_overwritten = *At<const volatile uint64_t>(frame) != Recording::kOpenMark;
  if (!is_overwritten && (sp < frame || MayBeOnSignalStack(sp))) return false;
  CloseAbandonedRecording(thread);
  return true;
}

}  // namespace waitgraph::shim
