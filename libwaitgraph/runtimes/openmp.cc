// OpenMP, from GCC and from LLVM.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime OpenMpRuntime() { return {.frames = {.modules = {"libgomp*", "libomp*"}}}; }

}  // namespace waitgraph
