#include "interpose/evidence/joins.h"

#include <algorithm>

#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"
#include "interpose/core/order_log.h"
#include "interpose/evidence/awaited.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/lock_history.h"

namespace waitgraph::shim {
namespace {

constexpr size_t kUseCells = 64;
constexpr uint32_t kUntilItsEnd = UINT32_MAX - 1;

// The last segment in which the thread took each lock. Locks share cells.
struct LastUses {
  struct Cell {
    uint32_t serial;
    uint32_t segment;
    ledger::Pointer lock;
  } cells[kUseCells];
};

PerSlot<LastUses> last_uses;

LastUses::Cell& LastUseOf(const ThreadSlot& slot, ledger::Pointer lock) {
  return last_uses.Of(slot).cells[(Mix(0, lock) >> 32) % kUseCells];
}

bool StillHolds(const ThreadSlot& slot, ledger::Pointer lock) {
  for (const ledger::Hold& hold :
       std::span(At<const ledger::Hold>(slot.shared.holds), slot.shared.hold_capacity)) {
    if (hold.lock.state == ledger::HoldState::kFree) break;
    if (hold.lock.address == lock) return true;
  }
  return false;
}

// Whether the calling thread had to wait for `joined` to be done with the lock before it took it.
bool WasDoneWith(const Recording& recording, const ThreadSlot& joined, ledger::Pointer lock) {
  const LastUses::Cell& use = LastUseOf(joined, lock);
  const uint32_t serial = joined.shared.thread.serial;
  const uint32_t last = use.serial == serial && use.lock == lock ? use.segment : kUntilItsEnd;
  return last < SegmentsAwaited(recording, serial);
}

}  // namespace

void ReserveLastUses() { last_uses.Reserve(); }

void NoteLastUse(const Recording& recording, const ledger::Hold& newest) {
  if (recording.slot().start_routine == nullptr) return;
  const LogState& log = recording.thread().log;
  const uint32_t serial = OwnSlot(recording).thread.serial;
  LastUses::Cell& use = LastUseOf(recording.slot(), newest.lock.address);
  const bool is_open_ended =
      log.is_open_ended || (use.serial == serial && use.segment == kUntilItsEnd);
  use = {serial, is_open_ended ? kUntilItsEnd : log.segment, newest.lock.address};
}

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
           !SignalledLastUnder(joined, hold.lock) &&
           !WasDoneWith(recording, joined, hold.lock.address);
  };
  if (!std::ranges::any_of(CurrentHolds(recording), is_needed)) return;
  RecordIncident(
      recording,
      {.type = IncidentKind::kJoinUnderLock, .other = &joined.shared.thread, .other_slot = &joined},
      caller);
}

}  // namespace waitgraph::shim
