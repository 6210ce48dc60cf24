// Turns the ledger's incidents into events.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/executors.h"

namespace waitgraph {

void AddRecordedHistory(CaptureBuilder& builder, ExecutorTable& executors, ProcessId process);

}  // namespace waitgraph
