// Each thread's log of the orders in which it took locks, and of the threads that it started and
// joined.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// The thread has just taken its newest lock, perhaps for the first time under the others.
void LogNewChain(const Recording& recording);

// The same for the fast path, which can end with these since they return 0. The second is for a
// mutex that nobody has taken before, and may change the generation in its stamp.
int RecordNewChain();
int RecordFirstAcquisition(uint64_t& stamp);

// kCreated or kJoined. Orders that were logged before count as new again after it.
void LogOtherThread(const Recording& recording, ledger::LogType type, uint32_t other_serial);

// By the thread itself, or by another once it is gone.
void LogThreadEnd(ThreadSlot& slot);

}  // namespace waitgraph::shim
