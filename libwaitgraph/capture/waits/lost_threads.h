// The waits of a forked child that only one of its parent's other threads could have ended.
#pragma once

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// Call after AddSignallers. It also gives the fork's site to the threads that left locks behind.
void AddLostThreads(CaptureBuilder& builder);

}  // namespace waitgraph
