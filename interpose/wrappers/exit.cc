// The ways out of a process that run no exit handler, and dlclose.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "interpose/annotations/notices.h"
#include "interpose/core/modules.h"
#include "interpose/core/monitor_verdict.h"
#include "interpose/core/process.h"
#include "interpose/core/site_shapes.h"
#include "interpose/core/unloaded_code.h"
#include "interpose/platform/loader.h"
#include "interpose/platform/real.h"

// Their own types are noreturn, which Clang would confuse with a plain void(int).
WG_REAL_SYMBOL(_exit, void(int), "_exit", nullptr);
WG_REAL_SYMBOL(quick_exit, void(int), "quick_exit", nullptr);
WG_REAL(dlclose);

namespace waitgraph::shim {

WG_EXPORT void _exit(int status) {
  real__exit(StatusAtExit(status));
  __builtin_unreachable();
}

WG_EXPORT void _Exit(int status) noexcept { _exit(status); }

WG_EXPORT void quick_exit(int status) noexcept {
  ExpectQuickExit(status);
  real_quick_exit(status);
  __builtin_unreachable();
}

// A report may need the library's symbols after it is gone.
WG_EXPORT int dlclose(void* handle) {
  if (const Recording recording; recording) UpdateModules(recording);
  BeginUnload();
  const int result = real_dlclose(handle);
  EndUnload();
  ForgetShapes();
  if (const Recording recording; recording) {
    SaveSitesOfUnloadedHolds(recording);
    CheckUnloadedCode(recording, ThisCaller());
  }
  return result;
}

}  // namespace waitgraph::shim
