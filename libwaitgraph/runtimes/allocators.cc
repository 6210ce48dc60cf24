// The allocators: glibc's, jemalloc, tcmalloc and mimalloc. They share their public names.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

Runtime AllocatorRuntime() {
  // fork takes all of an allocator's locks.
  return {
      .locked_calls = {{ResourceKind::kAllocatorLock,
                        "",
                        {"malloc",         "calloc",         "realloc",       "reallocarray",
                         "free",           "cfree",          "memalign",      "posix_memalign",
                         "aligned_alloc",  "valloc",         "malloc_*",      "mallinfo*",
                         "fork",           "__fork",         "__libc_fork",   "__libc_malloc*",
                         "__libc_calloc*", "__libc_realloc", "__libc_free",   "__libc_memalign",
                         "_int_malloc",    "_int_free*",     "operator new*", "operator delete*",
                         "mallocx",        "rallocx",        "dallocx",       "sdallocx",
                         "je_*",           "tc_malloc*",     "tc_calloc",     "tc_realloc",
                         "tc_free*",       "tc_cfree",       "tc_new*",       "tc_delete*",
                         "tcmalloc::*",    "mi_malloc*",     "mi_free*"}}},
      .spinning_functions = {"SpinLock::SlowLock*", "*::SpinLock::SlowLock*"}};
}

}  // namespace waitgraph
