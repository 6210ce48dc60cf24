// Tasks. All but the first and the last need the lock of the claims.
#pragma once

#include "interpose/annotations/annotation.h"

namespace waitgraph::shim {

struct Claim;

// A record, and the parts of it that no reader looks at.
struct Task : ledger::Task {
  Task* chain;
  uint64_t key;
  Claim* claims;
  ledger::Object outer;  // The task that its thread was running when it was resumed.
  size_t first_hold;     // The thread's older locks are not the task's.
};

void ResetTasks();

// Null if it is unknown, or has ended.
Task* FindTask(const void* handle);

// Null if the thread runs none.
Task* CurrentTask(const Recording& recording);

// The thread is exiting.
void AbandonTasks(const Recording& recording, const Caller& caller);

}  // namespace waitgraph::shim
