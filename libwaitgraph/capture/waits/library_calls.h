// Names the library call in which each thread is blocked and, where a runtime has a row for that
// call, the threads that it needs.
#pragma once

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// It unwinds every sleeping thread, so it is for thorough captures. It builds on the other waits.
void AddLibraryCalls(CaptureBuilder& builder);

}  // namespace waitgraph
