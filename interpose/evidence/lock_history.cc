#include "interpose/evidence/lock_history.h"

#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"

namespace waitgraph::shim {
namespace {

struct PastHold {
  ledger::Object lock;
  ledger::Site site;
  bool has_signalled;
};

struct LockHistory {
  static constexpr size_t kCells = 32;

  PastHold& CellOf(const ledger::Object& lock) {
    return cells[(Mix(0, lock.address) >> 32) % kCells];
  }

  PastHold* Find(const ledger::Object& lock) {
    return is_used && IsSameObject(CellOf(lock).lock, lock) ? &CellOf(lock) : nullptr;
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
  history.CellOf(hold.lock) = {hold.lock, hold.site, false};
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

bool SignalledLastUnder(const ThreadSlot& slot, const ledger::Object& lock) {
  const PastHold* past = lock_history.Of(slot).Find(lock);
  return past != nullptr && past->has_signalled;
}

}  // namespace waitgraph::shim
