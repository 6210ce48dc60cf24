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
  Caller resumer;
};

void ResetTasks();

// Null if it is unknown, or has ended.
Task* FindTask(const void* handle);

// Null if the thread runs none.
Task* CurrentTask(const Recording& recording);

// False for good once the annotations have been seen to lose track of which task runs.
bool CanTellRunningTask();

// A task that seems to await itself from above its own frame has returned to its caller.
void CheckAwaitedTask(const Recording& recording, const Task& task, const Caller& caller);

// The thread is exiting.
void AbandonTasks(const Recording& recording, const Caller& caller);

}  // namespace waitgraph::shim
