// Which signal a thread had to wait for, for each kind of thing that it can wait on.
//
// A wait is matched with the earliest signal that could have ended it. Whether another thread could
// have given that signal shows only later, so rivals are logged, and the monitor decides.
#pragma once

#include <cstdint>

#include "interpose/core/recording.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

void ResetChannels();
void ResetChannelUse(const Recording& recording);

// The thread is about to signal, post or wake whatever is at `address`.
void NoteSignal(const Recording& recording, ledger::Pointer address);
void CloseChannel(const Recording& recording, ledger::Pointer address);

// `hold` is the thread's hold on the mutex, or null.
void BeginConditionWait(const Recording& recording, const WaitRequest& wait,
                        const ledger::Hold* hold);
void EndConditionWait(const Recording& recording, const WaitRequest& wait, bool timed_out);

// A thread that nests locks after a timeout could have done so before any signal, as a periodic job
// does. That condition then orders nothing.
void NoteWorkAfterTimeout(const Recording& recording, const ledger::Hold& newest);

// A worker that finds a task ready does not wait, but takes the mutex where it did when it waited.
void NoteReturnToQueue(const Recording& recording, const ledger::Object& mutex,
                       const Caller& caller);

// --- These open a Recording of their own ---

void OpenSemaphore(ledger::Pointer address, uint32_t value);
void NoteSemaphoreTaken(ledger::Pointer address);

// The signals that will end a wait.
struct Ticket {
  uint32_t channel = 0;
  uint32_t count = 0;
  uint64_t first = 0;
};

Ticket BeginFutexWait(ledger::Pointer address, uint32_t expected);
void EndFutexWait(ledger::Pointer address, const Ticket& ticket);

void OpenBarrier(ledger::Pointer address, uint32_t count);
Ticket ArriveAtBarrier(ledger::Pointer address);
void LeaveBarrier(const Ticket& ticket);

}  // namespace waitgraph::shim
