// Turns the waits that the shim recorded into edges.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/waits/executors.h"
#include "libwaitgraph/capture/waits/locks.h"

namespace waitgraph {

// Returns false if the ledger does not say what the thread waits for. Only a thorough look
// checks an inferred call against its code, and nothing is reported without one.
bool AddRecordedWait(CaptureBuilder& builder, LockTable& locks, ExecutorTable& executors,
                     const Subject& waiter, bool is_thorough);

}  // namespace waitgraph
