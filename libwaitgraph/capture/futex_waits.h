// Turns futex waits that no ledger describes into edges.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/locks.h"

namespace waitgraph {

// Returns false if the thread is in no futex wait that can be read.
bool AddFutexWait(CaptureBuilder& builder, LockTable& locks, const Subject& waiter);

}  // namespace waitgraph
