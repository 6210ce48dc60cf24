// oneTBB.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

// Its mutexes are inline, and sleep through this.
Runtime TbbRuntime() { return {.lock_code = {.functions = {"tbb::detail::r1::wait_on_address*"}}}; }

}  // namespace waitgraph
