// The C++ runtime: libstdc++ or libc++, and libgcc under them.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime CxxRuntime() {
  return {.frames = {.modules = {"libstdc++*", "libc++*", "libgcc_s*"},
                     .sources = {"*/include/c++/*", "/usr/lib/gcc/*"},
                     .functions_without_source = {"std::*", "__gnu_cxx::*", "__gthread_*"},
                     .is_foundation = true},
          .blocking_functions = {{"*_M_futex_wait_until*", ResourceKind::kFuture},
                                 {"*__cxa_guard_acquire*", ResourceKind::kStaticGuard}},
          .lock_code = {.reply_functions = {"*_M_futex_wait_until*", "*__assoc_sub_state::*"}}};
}

}  // namespace waitgraph
