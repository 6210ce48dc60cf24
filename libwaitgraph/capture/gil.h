// Waits for CPython's GIL, with or without a ledger.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/locks.h"

namespace waitgraph {

// Returns false if the thread is not waiting for the GIL.
bool AddGilWait(CaptureBuilder& builder, LockTable& locks, const Subject& waiter);

}  // namespace waitgraph
