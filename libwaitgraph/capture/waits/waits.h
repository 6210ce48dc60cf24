// What every thread and task waits for, and who holds that.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/waits/executors.h"

namespace waitgraph {

// An actor is left settled only if it is still in its wait after every holder has been read.
void AddWaits(CaptureBuilder& builder, ExecutorTables& executors, bool is_thorough,
              bool searches_machine);

}  // namespace waitgraph
