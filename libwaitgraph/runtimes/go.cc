// Go's runtime.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime GoRuntime() {
  return {.scheduler = Scheduler{.section = ".go.buildinfo", .note = BlindSpotKind::kGoroutines}};
}

}  // namespace waitgraph
