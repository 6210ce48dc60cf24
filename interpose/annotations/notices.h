// What the rest of the shim tells the annotations.
#pragma once

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// The process has a new ledger.
void ResetAnnotations();

// The thread has a new slot.
void ResetThreadAnnotations(const Recording& recording);

// The thread is exiting.
void CloseOpenScopes(const Recording& recording, const Caller& caller);

// The thread lets go of `mutex` while it waits, so a call that it has declared is not under that.
void ExceptFromDeclaredCall(const Recording& recording, ledger::Pointer mutex);

// Records it with the owner's timeline. Returns false if the thread has no owner.
bool RecordSelfJoinOfWorker(const Recording& recording, const Caller& caller);

void NoteSelfDetach(const Recording& recording, const Caller& caller);

// A dlclose has just returned.
void CheckUnloadedCode(const Recording& recording, const Caller& caller);

}  // namespace waitgraph::shim
