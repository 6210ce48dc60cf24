// Go and the JVM park their threads on futexes and condition variables that stand for nothing of
// the program's. Nothing may be inferred from those.
#pragma once

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// Drops such waits, and notes that the runtime's own are not seen. Waits for locks stay, and so do
// those of native code that the runtime has called.
void SetAsideManagedThreads(CaptureBuilder& builder);

}  // namespace waitgraph
