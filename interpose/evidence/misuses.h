// Misuses of locks and condition variables, kept as incidents.
#pragma once

#include "interpose/core/misuse.h"

namespace waitgraph::shim {

void ResetMisuses();

// `caller` is null if the misuse has no call of its own. The thread's holds stay where they are.
void NoteMisuse(const Recording& recording, const LockMisuse& misuse, const Caller* caller);

// The thread has published its wait on `condvar`, and is about to begin it.
void CheckOneMutexPerCondition(const void* condvar, const void* mutex, const Caller& caller);

// Once woken, a waiter no longer binds the condition variable to its mutex.
void UnbindCondition(const void* condvar);

}  // namespace waitgraph::shim
