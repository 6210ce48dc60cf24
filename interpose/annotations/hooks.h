// What the rest of the shim tells the annotations. All but the first need an open Recording.
#pragma once

#include "interpose/recorder/site.h"

namespace waitgraph::shim {

// The process has a new ledger.
void ResetAnnotations();

// The thread is exiting.
void CloseOpenScopes(const Caller& caller);

// Records it with the owner's timeline. Returns false if the thread has no owner.
bool RecordSelfJoinOfWorker(const Caller& caller);

void NoteSelfDetach(const Caller& caller);

// A dlclose has just returned.
void CheckUnloadedCode(const Caller& caller);

}  // namespace waitgraph::shim
