// The Java virtual machine.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime JvmRuntime() {
  return {.scheduler = Scheduler{.module = "libjvm.so*", .note = BlindSpotKind::kJavaThreads}};
}

}  // namespace waitgraph
