// What waitgraph itself puts into a program.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime ShimRuntime() {
  return {.frames = {.modules = {"libwaitgraph_interpose*"},
                     .sources = {"*waitgraph/annotations*"},
                     .is_foundation = true}};
}

}  // namespace waitgraph
