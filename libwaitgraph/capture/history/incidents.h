// Copies the ledger's incidents into a snapshot.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/waits/executors.h"

namespace waitgraph {

void AddIncidents(CaptureBuilder& builder, ExecutorTable& executors, ProcessId process);

}  // namespace waitgraph
