// The locks that a thread has taken of late, for another that waits for it with one of them held.
#pragma once

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

void ResetLockHistory();
void ForgetLockHistory(const ThreadSlot& slot);

void RememberTaken(const Recording& recording, const ledger::Hold& hold);

// The thread has signalled under, or just after, its newest lock; or has taken a lock again.
void NoteSignalUnderLock(const Recording& recording);
void NoteRetaken(const Recording& recording, const ledger::Object& lock);

// Where `slot`'s thread last took `lock` and could have blocked on it, or null.
const ledger::Site* FindTakenLock(const ThreadSlot& slot, const ledger::Object& lock);

// The last segment of its log in which `slot`'s thread may have taken `lock`.
uint32_t LastSegmentWith(const ThreadSlot& slot, const ledger::Object& lock);

// Whether the last thing that `slot`'s thread did with `lock` was to signal, as one does that
// announces its end.
bool SignalledLastUnder(const ThreadSlot& slot, const ledger::Object& lock);

}  // namespace waitgraph::shim
