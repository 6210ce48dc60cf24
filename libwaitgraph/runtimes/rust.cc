// Rust's standard library.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime RustRuntime() {
  return {.frames = {.sources = {"/rustc/*"}, .functions_without_source = {"std::*", "core::*"}},
          .blocking_functions = {{"*Mutex::lock_contended*", ResourceKind::kRustMutex},
                                 {"*RwLock::read_contended*", ResourceKind::kRustRwlock},
                                 {"*RwLock::write_contended*", ResourceKind::kRustRwlock},
                                 {"*Condvar::wait*", ResourceKind::kCondvar}}};
}

}  // namespace waitgraph
