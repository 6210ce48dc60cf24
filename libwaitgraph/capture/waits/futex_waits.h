// Asks the runtimes what a futex stands for, and who owns that.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/waits/locks.h"

namespace waitgraph {

// For a wait that no ledger describes. Returns false if the thread is in no futex wait that can be
// read.
bool AddFutexWait(CaptureBuilder& builder, LockTable& locks, const Subject& waiter);

// How many of a waiter's innermost frames can say what its futex is.
inline constexpr size_t kFramesThatNameAFutex = 8;

// If the thread's wait is still for a bare futex, its callers may give that a kind and an owner.
// They are slow to read, so only a thorough look does it where memory shows no possible owner.
void ExplainFutexByCallers(CaptureBuilder& builder, LockTable& locks, const Subject& waiter,
                           bool is_thorough);

}  // namespace waitgraph
