// Names for locks, and home-made locks.
#include <algorithm>

#include "interpose/annotations/annotation.h"
#include "interpose/annotations/sole_holders.h"
#include "interpose/core/acquire.h"
#include "interpose/core/opaque_lock.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/labels.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {
namespace {

static_assert(WAITGRAPH_LOCK_SHARED == ledger::kShared && WAITGRAPH_LOCK_TRY == ledger::kGivesUp);

constexpr LockFamily kCustomLock{.kind = ledger::Kind::kCustomLock, .any_thread_releases = true};

OpaqueLock LockOf(const Annotation& call) { return {kCustomLock, call.object}; }

bool IsWaitingFor(const Recording& recording, const void* lock) {
  const ledger::Wait* wait = InnermostScope(recording);
  return wait != nullptr && wait->object.address == AsWord(lock);
}

// Ends the wait for `lock`, if the thread announced one.
void StopWaitingFor(const Recording& recording, const void* lock) {
  const WaitLevel depth = OwnSlot(recording).wait_depth;
  if (depth > ledger::kMaxNestedWaits || IsWaitingFor(recording, lock))
    PopWait(recording, depth, false);
}

void NoteAcquired(const Recording& recording, const Annotation& call) {
  // The holder of a recursive lock does not wait for it.
  const bool is_recursive =
      !IsWaitingFor(recording, call.object) && FindHold(recording, call.object) != nullptr;
  StopWaitingFor(recording, call.object);
  const ledger::Object lock = LockOf(call).Identify(ModeOf(call));
  if (is_recursive || AdmitHolder(recording, lock, call.caller)) {
    AddTakenLock(recording, LockOf(call), ModeOf(call), call.caller);
  } else {
    NoteHandedOver(recording, lock);
  }
}

// A loop may announce each of its attempts, which are one wait.
void BeginWaiting(const Annotation& call) {
  if (const Recording recording; recording && IsWaitingFor(recording, call.object)) return;
  AnnounceAcquire(LockOf(call), call.caller);
  BeginLockWait(LockOf(call), ModeOf(call), call.caller);
}

void NoteReleased(const Annotation& call) {
  DismissHolder(AsWord(call.object));
  if (const Recording recording; recording && IsWaitingFor(recording, call.object) &&
                                 FindHold(recording, call.object) == nullptr) {
    Misuse(recording, "a lock was released that was awaited, but never acquired", call.caller);
    return StopWaitingFor(recording, call.object);
  }
  Release(LockOf(call), call.caller);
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
      return NoteAcquired(recording, call);
    case WAITGRAPH_OP_LOCK_DESTROY:
      CountNewGeneration(call.object);
      if (ForgetHolders(AsWord(call.object)))
        CheckNotInUse(recording, IncidentKind::kDestroyedInUse, call.object, 0, call.caller);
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
      BeginWaiting(call);
      return true;
    case WAITGRAPH_OP_LOCK_RELEASE:
      NoteReleased(call);
      return true;
    default:
      return false;
  }
}

}  // namespace waitgraph::shim
