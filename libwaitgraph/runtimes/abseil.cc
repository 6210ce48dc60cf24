// Abseil.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime AbseilRuntime() { return {.frames = {.modules = {"libabsl_*"}}}; }

}  // namespace waitgraph
