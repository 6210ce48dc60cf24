// Each thread's log of the orders in which it took locks, and of what puts those in sequence.
//
// A signal is logged only if the thread has news, and a chain of locks that recurs after a signal
// only so often. So the log of a program that has settled stands still, however much it signals.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// The thread has just taken its newest lock, perhaps for the first time under the others.
void LogChainIfNew(const Recording& recording);

// The same for the fast path, which can end with these since they return 0. The second is for a
// mutex that nobody has taken before, and may change the generation in its stamp.
int RecordChainIfNew();
int RecordFirstAcquisition(uint64_t& stamp);

// kCreated or kJoined. Orders that were logged before count as new again after it.
void LogOtherThread(const Recording& recording, ledger::LogType type, uint32_t other_serial);

// The first `segments` of a thread's life, or the whole of an initialiser.
struct Progress {
  uint32_t source;
  uint32_t segments;  // 0 if it stands for nothing.
  uint32_t hops;      // How many threads have passed its news on.
};

// What a signal that the thread gives now comes after. Orders count as new again after it.
Progress PublishProgress(const Recording& recording);

void LogAwaited(const Recording& recording, const Progress& progress, uint32_t channel,
                uint32_t turn);
void LogRival(const Recording& recording, uint32_t channel, uint32_t turn);
void LogPooled(const Recording& recording, uint32_t serial);

// Sets what the thread takes from now on apart from what it has taken. Returns its segment.
uint32_t BeginInitialiser(const Recording& recording);
void LogInitialised(const Recording& recording, uint32_t initialiser, uint32_t first_segment);

// By the thread itself, or by another once it is gone.
void LogThreadEnd(ThreadSlot& slot);
void LogThreadGone(ThreadSlot& slot);

}  // namespace waitgraph::shim
