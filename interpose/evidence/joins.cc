#include "interpose/evidence/joins.h"

#include <algorithm>

#include "interpose/core/holds.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/lock_history.h"

namespace waitgraph::shim {

void NoteJoined(const Recording& recording, const ThreadSlot& joined, const Caller& caller) {
  const auto is_needed = [&](const ledger::Hold& hold) {
    return CountsAsHeld(hold) && FindTakenLock(joined, hold.lock) != nullptr &&
           !SignalledLastUnder(joined, hold.lock);
  };
  if (!std::ranges::any_of(CurrentHolds(recording), is_needed)) return;
  RecordIncident(
      recording,
      {.type = IncidentKind::kJoinUnderLock, .other = &joined.shared.thread, .other_slot = &joined},
      caller);
}

}  // namespace waitgraph::shim
