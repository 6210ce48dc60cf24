// Each thread's log of the orders in which it took locks, and of the threads that it started and
// joined. All of this needs an open Recording, except where it says otherwise.
#pragma once

#include <cstdint>

#include "interpose/ledger_layout.h"

namespace waitgraph::shim {

// The thread has just taken its newest lock, perhaps for the first time under the others.
void LogNewChain();

// The same, opening its own Recording.
void RecordNewChain();

// kCreated or kJoined. Orders that were logged before count as new again after it.
void LogThreadEvent(ledger::EventType type, uint32_t other_serial);

void LogThreadEnd();

// Where `slot`'s thread last took `lock` and could have blocked on it, or null.
struct ThreadSlot;
const ledger::Site* FindTakenLock(const ThreadSlot& slot, const ledger::Object& lock);

}  // namespace waitgraph::shim
