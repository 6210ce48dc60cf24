// The queues and executors whose tasks a thread runs, be they declared or inferred.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"
#include "interpose/evidence/posts.h"

namespace waitgraph::shim {

void ResetServedQueues(const Recording& recording);

// The thread's record of serving `queue`, or null.
ledger::ServedQueue* FindServedQueue(const Recording& recording, const ledger::Object& queue);
ledger::ServedQueue& AddServedQueue(const Recording& recording, const ledger::Object& queue);
void RemoveServedQueue(const Recording& recording, ledger::ServedQueue& served);

// The thread is exiting.
void RetireServedQueues(const Recording& recording);

// The thread idles on `queue`, and takes its tasks with this stack pointer, or 0 if unknown.
ledger::ServedQueue& NoteIdling(const Recording& recording, const ledger::Object& queue,
                                uint64_t take_sp);

// The code in which a thread idles may show that its queue is really a lock.
void NoteIdleSite(const Recording& recording, const ledger::Object& queue, const Caller& caller);
uint32_t IdleSiteOf(const ThreadSlot& server, const ledger::Object& queue);

// When the thread took the task that it is running from an inferred queue.
Touch& CurrentTake(const Recording& recording);

// Posts from an earlier task mean nothing in this one.
void NoteTake(const Recording& recording, const Touch& take);

// Some thread that serves `executor`, or null.
const ThreadSlot* FindServer(const Recording& recording, const ledger::Object& executor);

// The executor whose task the thread is running. Its kind is kNone if there is none.
ledger::Object CurrentExecutor(const Recording& recording);

}  // namespace waitgraph::shim
