// GLib.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime GlibRuntime() {
  return {.frames = {.modules = {"libglib-2.0*"}},
          .blocking_functions = {{"*g_mutex_lock*", ResourceKind::kGlibMutex},
                                 {"*g_cond_wait*", ResourceKind::kCondvar}},
          .lock_code = {.functions = {"g_bit_lock", "g_pointer_bit_lock"}}};
}

}  // namespace waitgraph
