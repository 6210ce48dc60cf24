// What a thread has had to wait for from others. It goes into the log only if it is news, and the
// thread held no lock meanwhile.
#pragma once

#include <cstdint>

#include "interpose/core/order_log.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// A signal that a thread has received. See ledger::SequenceEntry.
struct Signal {
  Progress progress{};
  uint32_t channel = 0;
  uint32_t turn = 0;
  ledger::Pointer address = 0;
  bool is_logged = true;  // If not, it counts only for a join.
};

void ReserveAwaited();
void ResetAwaited(const Recording& recording);

void Await(const Recording& recording, const Signal& signal);

// A condition may still be false after a signal. So this counts only once the thread goes on to
// something else, which settles it, and not if it waits there again, which retracts it.
void AwaitTentatively(const Recording& recording, const Signal& signal, ledger::Pointer mutex);
void RetractWait(const Recording& recording, ledger::Pointer address);
void SettleWait(const Recording& recording);
void SettleWaitBefore(const Recording& recording, const ledger::Hold& newest);

// How many segments of thread `serial` this one has waited for, by a signal that no other
// thread has been seen to give.
uint32_t SegmentsAwaited(const Recording& recording, uint32_t serial);

}  // namespace waitgraph::shim
