// The last wake-up sent to each address. Seeing a queue's consumer end a wait confirms that the
// wait was a synchronous call to that queue.
#pragma once

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

void ResetWakes();

// A wake-up says whether it found a thread waiting on the condition variable.
void NoteWaiterArrives(ledger::Pointer condvar);
void NoteWaiterLeaves(ledger::Pointer condvar);

void NoteWake(const Recording& recording, ledger::Pointer address, const Caller& caller);

// `wait` may have been a call, and has been woken. Records the call if its waker shows that it was.
void ConfirmCall(const Recording& recording, const WaitRequest& wait, const Caller& caller);

// The address is about to name something else.
void ForgetWake(const Recording& recording, ledger::Pointer address);

}  // namespace waitgraph::shim
