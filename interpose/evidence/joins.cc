#include "interpose/evidence/joins.h"

#include <algorithm>

#include "interpose/core/holds.h"
#include "interpose/core/order_log.h"
#include "interpose/core/slots.h"
#include "interpose/evidence/awaited.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/lock_history.h"

namespace waitgraph::shim {
namespace {

bool StillHolds(const ThreadSlot& slot, ledger::Pointer lock) {
  for (const ledger::Hold& hold :
       std::span(At<const ledger::Hold>(slot.shared.holds), slot.shared.hold_capacity)) {
    if (hold.lock.state == ledger::HoldState::kFree) break;
    if (hold.lock.address == lock) return true;
  }
  return false;
}

// Whether the calling thread had to wait for `joined` to be done with the lock before it took it.
bool WasDoneWith(const Recording& recording, const ThreadSlot& joined, const ledger::Object& lock) {
  return LastSegmentWith(joined, lock) < SegmentsAwaited(recording, joined.shared.thread.serial);
}

}  // namespace

void NoteOwnerDied(const Recording& recording, ledger::Pointer mutex) {
  // Several threads may have died with it, each after the one before.
  FindSlotIf([&](const ThreadSlot& slot) {
    if (&slot != &recording.slot() && Load(slot.shared.state) == ledger::SlotState::kExiting &&
        StillHolds(slot, mutex)) {
      Await(recording, {.progress = {slot.shared.thread.serial, UINT32_MAX, 0}});
    }
    return false;
  });
}

void NoteJoined(const Recording& recording, const ThreadSlot& joined, const Caller& caller) {
  const auto is_needed = [&](const ledger::Hold& hold) {
    return CountsAsHeld(hold) && FindTakenLock(joined, hold.lock) != nullptr &&
           !SignalledLastUnder(joined, hold.lock) && !WasDoneWith(recording, joined, hold.lock);
  };
  if (!std::ranges::any_of(CurrentHolds(recording), is_needed)) return;
  RecordIncident(
      recording,
      {.type = IncidentKind::kJoinUnderLock, .other = &joined.shared.thread, .other_slot = &joined},
      caller);
}

}  // namespace waitgraph::shim
