// Copies the ledger's incidents into a snapshot.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/waits/executors.h"

namespace waitgraph {

void AddIncidents(CaptureBuilder& builder, ExecutorTable& executors, ProcessId process);

// Only those that may explain a hang. Call once the waits have been added.
void AddMisusesOfAwaitedLocks(CaptureBuilder& builder, ExecutorTable& executors, ProcessId process);

}  // namespace waitgraph
