// The kernel's vDSO, and every header that is installed with the system.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime SystemRuntime() {
  return {.frames = {.modules = {"[vdso]*", "linux-vdso*"},
                     .sources = {"/usr/include/*"},
                     .is_foundation = true}};
}

}  // namespace waitgraph
