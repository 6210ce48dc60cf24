// Each thread's log of the orders in which it took locks, and of the threads that it started and
// joined. All of this needs an open Recording, except where it says otherwise.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"

namespace waitgraph::shim {

// The thread has just taken its newest lock, perhaps for the first time under the others.
void LogNewChain();

// The same for a mutex that nobody has taken before. Returns the generation that it must now get
// instead of its own, or 0.
uint32_t LogFirstAcquisition();

// LogNewChain, opening its own Recording. Returns 0, so that a fast path can end with it.
int RecordNewChain();

// kCreated or kJoined. Orders that were logged before count as new again after it.
void LogThreadEvent(ledger::LogType type, uint32_t other_serial);

void LogThreadEnd();

// The thread has signalled under, or just after, its newest lock; or has taken that lock again.
void NoteSignalUnderLock();
void NoteRetaken(const ledger::Object& lock);

// Whether the last thing that `slot`'s thread did with `lock` was to signal, as one does that
// announces its end.
struct ThreadSlot;
bool SignalledLastUnder(const ThreadSlot& slot, const ledger::Object& lock);

// Where `slot`'s thread last took `lock` and could have blocked on it, or null.
const ledger::Site* FindTakenLock(const ThreadSlot& slot, const ledger::Object& lock);

}  // namespace waitgraph::shim
