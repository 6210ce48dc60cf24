// AddressSanitizer and ThreadSanitizer.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime SanitizerRuntime() {
  return {.frames = {.modules = {"libasan*", "libtsan*"}, .is_foundation = true}};
}

}  // namespace waitgraph
