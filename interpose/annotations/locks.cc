// Names for locks, and home-made locks.
#include <algorithm>

#include "interpose/annotations/annotation.h"
#include "interpose/recorder/arena.h"
#include "interpose/recorder/holds.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/labels.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

namespace waitgraph::shim {
namespace {

static_assert(WAITGRAPH_LOCK_SHARED == ledger::kShared && WAITGRAPH_LOCK_TRY == ledger::kGivesUp);

ledger::Object CustomLock(const Annotation& call) {
  return ObjectAt(call.object, ledger::Kind::kCustomLock,
                  call.flags & (ledger::kShared | ledger::kGivesUp),
                  CountedGeneration(call.object));
}

// Ends the wait for `lock`, if the thread announced one.
void StopWaitingFor(const void* lock) {
  const ledger::Slot& slot = OwnSlot();
  if (IsInsideScope() && (slot.wait_depth > ledger::kMaxNestedWaits ||
                          slot.waits[slot.wait_depth - 1].object.address == AsWord(lock))) {
    PopWait(slot.wait_depth, false);
  }
}

}  // namespace

void AnnotateLock(const Annotation& call) {
  switch (call.operation) {
    case WAITGRAPH_OP_SET_NAME:
      if (call.text != nullptr) CheckName(call.text, call.caller);
      if (ledger::Label* label = LabelFor(call.object)) CopyName(label->name, call.text);
      return;
    case WAITGRAPH_OP_EXPECT_NO_LOCKS_HELD:
      if (std::ranges::any_of(CurrentHolds(), CountsAsHeld)) {
        RecordIncident({.type = IncidentKind::kUnexpectedLocks}, call.caller);
      }
      return;
    case WAITGRAPH_OP_LOCK_WAIT:
      PushWait({.object = CustomLock(call), .is_scope = true}, call.caller);
      return;
    case WAITGRAPH_OP_LOCK_GAVE_UP:
      return StopWaitingFor(call.object);
    case WAITGRAPH_OP_LOCK_ACQUIRED:
      StopWaitingFor(call.object);
      return AddHold(CustomLock(call), call.caller);
    case WAITGRAPH_OP_LOCK_RELEASE:
      if (ledger::Hold* hold = FindHold(call.object)) return RemoveHold(*hold);
      return NoteHandedOver(CustomLock(call));
    case WAITGRAPH_OP_LOCK_DESTROY:
      Add(GenerationCounter(call.object), 1);
      if (ledger::Label* label = FindLabel(AsWord(call.object))) CopyName(label->name, nullptr);
      return;
    default:
      return;
  }
}

}  // namespace waitgraph::shim
