// Names for locks, and home-made locks.
#include <algorithm>

#include "interpose/annotations/annotation.h"
#include "interpose/core/acquire.h"
#include "interpose/core/opaque_lock.h"
#include "interpose/core/text.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/labels.h"

namespace waitgraph::shim {
namespace {

static_assert(WAITGRAPH_LOCK_SHARED == ledger::kShared && WAITGRAPH_LOCK_TRY == ledger::kGivesUp);

constexpr LockFamily kCustomLock{.kind = ledger::Kind::kCustomLock, .any_thread_releases = true};

OpaqueLock LockOf(const Annotation& call) { return {kCustomLock, call.object}; }

// Ends the wait for `lock`, if the thread announced one.
void StopWaitingFor(const Recording& recording, const void* lock) {
  const ledger::Slot& slot = OwnSlot(recording);
  if (IsInsideScope(recording) &&
      (slot.wait_depth > ledger::kMaxNestedWaits ||
       slot.waits[slot.wait_depth - 1].object.address == AsWord(lock))) {
    PopWait(recording, slot.wait_depth, false);
  }
}

}  // namespace

void AnnotateLock(const Recording& recording, const Annotation& call) {
  switch (call.operation) {
    case WAITGRAPH_OP_SET_NAME:
      if (call.text != nullptr) CheckName(recording, call.text, call.caller);
      if (ledger::Label* label = LabelFor(recording, call.object)) {
        CopyName(label->name.text, call.text);
      }
      return;
    case WAITGRAPH_OP_EXPECT_NO_LOCKS_HELD:
      if (std::ranges::any_of(CurrentHolds(recording), CountsAsHeld)) {
        RecordIncident(recording, {.type = IncidentKind::kUnexpectedLocks}, call.caller);
      }
      return;
    case WAITGRAPH_OP_LOCK_GAVE_UP:
      return StopWaitingFor(recording, call.object);
    case WAITGRAPH_OP_LOCK_ACQUIRED:
      StopWaitingFor(recording, call.object);
      return AddTakenLock(recording, LockOf(call), ModeOf(call), call.caller);
    case WAITGRAPH_OP_LOCK_DESTROY:
      CountNewGeneration(call.object);
      if (ledger::Label* label = FindLabel(recording, AsWord(call.object))) {
        CopyName(label->name.text, nullptr);
      }
      return;
    default:
      return;
  }
}

bool AnnotateLockUse(const Annotation& call) {
  switch (call.operation) {
    case WAITGRAPH_OP_LOCK_WAIT:
      AnnounceAcquire(LockOf(call), ModeOf(call), call.caller);
      BeginLockWait(LockOf(call), ModeOf(call), call.caller);
      return true;
    case WAITGRAPH_OP_LOCK_RELEASE:
      Release(LockOf(call));
      return true;
    default:
      return false;
  }
}

}  // namespace waitgraph::shim
