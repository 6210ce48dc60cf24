// The ledger's memory: chunks that are never freed, handed out without locks until one is full.
#pragma once

#include <cstddef>

#include "interpose/abi/ledger.h"
#include "interpose/platform/atomics.h"

namespace waitgraph::shim {

// Starts this process's ledger, letting go of one that was inherited through fork.
bool CreateLedger();

// Valid once CreateLedger has succeeded.
extern WG_HIDDEN ledger::Root* ledger_root;
WG_INLINE ledger::Root& LedgerRoot() { return *ledger_root; }

// History gives way first, so that a full ledger still has room for threads and their locks.
enum class Purpose { kLiveState, kHistory };

// Zeroed memory, aligned to a cache line. Without room: null, and a drop is counted.
void* Allocate(size_t size, Purpose purpose);

template <typename Record>
Record* NewRecord(Purpose purpose, size_t trailing_bytes = 0) {
  return static_cast<Record*>(Allocate(sizeof(Record) + trailing_bytes, purpose));
}

// Makes room now for what would otherwise need a system call later. Needs an open Recording.
void ReserveRoom();

// These tell readers that something went unrecorded: for want of room, or for a reason of its own.
void CountDrop();
void NoteGap(ledger::Gap gap);

}  // namespace waitgraph::shim
