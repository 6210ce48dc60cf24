#include "interpose/evidence/lock_history.h"

#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"

namespace waitgraph::shim {
namespace {

constexpr uint32_t kUntilItsEnd = UINT32_MAX - 1;

struct PastHold {
  ledger::Object lock;
  ledger::Site site;
  uint32_t segment;
  bool has_signalled;
};

struct LockHistory {
  static constexpr size_t kCellBits = 5;
  static constexpr size_t kCells = size_t{1} << kCellBits;
  static constexpr size_t kProbes = 4;

  // The cell that has this address, else a free one, else the one to give up.
  PastHold& CellOf(const ledger::Object& lock) {
    const size_t first = Mix(0, lock.address) >> (64 - kCellBits);
    for (size_t probe = 0; probe < kProbes; ++probe) {
      PastHold& cell = cells[(first + probe) % kCells];
      if (cell.lock.address == lock.address || cell.lock.address == 0) return cell;
    }
    return cells[first];
  }

  PastHold* Find(const ledger::Object& lock) {
    if (!is_used) return nullptr;
    PastHold& cell = CellOf(lock);
    return IsSameObject(cell.lock, lock) ? &cell : nullptr;
  }

  bool is_used;
  PastHold cells[kCells];
};

PerSlot<LockHistory> lock_history;

}  // namespace

void ResetLockHistory() { lock_history.Reserve(); }

void ForgetLockHistory(const ThreadSlot& slot) {
  LockHistory& history = lock_history.Of(slot);
  if (!history.is_used) return;
  for (PastHold& past : history.cells) past.lock = {};
  history.is_used = false;
}

void RememberTaken(const Recording& recording, const ledger::Hold& hold) {
  if (recording.slot().start_routine == nullptr || (hold.lock.mode & ledger::kGivesUp) != 0) return;
  LockHistory& history = lock_history.Of(recording.slot());
  history.is_used = true;
  PastHold& cell = history.CellOf(hold.lock);
  const LogState& log = recording.thread().log;
  // This outlasts the lock that set it, which may come back to the cell.
  const bool was_open_ended = cell.lock.address != 0 && cell.segment == kUntilItsEnd;
  const uint32_t segment = log.is_open_ended || was_open_ended ? kUntilItsEnd : log.segment;
  cell = {hold.lock, hold.site, segment, false};
}

void NoteSignalUnderLock(const Recording& recording) {
  const ledger::Object lock =
      HoldsNothing(recording) ? LastReleasedLock(recording) : NewestLock(recording);
  if (PastHold* past = lock_history.Of(recording.slot()).Find(lock)) past->has_signalled = true;
}

void NoteRetaken(const Recording& recording, const ledger::Object& lock) {
  if (PastHold* past = lock_history.Of(recording.slot()).Find(lock)) past->has_signalled = false;
}

const ledger::Site* FindTakenLock(const ThreadSlot& slot, const ledger::Object& lock) {
  const PastHold* past = lock_history.Of(slot).Find(lock);
  if (past == nullptr) return nullptr;
  const bool both_read = (past->lock.mode & lock.mode & ledger::kShared) != 0;
  return both_read ? nullptr : &past->site;
}

uint32_t LastSegmentWith(const ThreadSlot& slot, const ledger::Object& lock) {
  const PastHold* past = lock_history.Of(slot).Find(lock);
  return past != nullptr ? past->segment : kUntilItsEnd;
}

bool SignalledLastUnder(const ThreadSlot& slot, const ledger::Object& lock) {
  const PastHold* past = lock_history.Of(slot).Find(lock);
  return past != nullptr && past->has_signalled;
}

}  // namespace waitgraph::shim
