// Libraries that run several stacks on one thread: ucontext, and Boost.Context with all that is
// built on it.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime FiberRuntime() {
  return {.fiber_functions = {"swapcontext", "__start_context", "make_fcontext", "jump_fcontext",
                              "ontop_fcontext", "boost::context::*", "boost::fibers::*",
                              "boost::this_fiber::*", "boost::coroutines*"}};
}

}  // namespace waitgraph
