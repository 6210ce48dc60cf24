// dlsym, which must not find a framework's function that only the shim has.
#include <dlfcn.h>

#include "interpose/platform/late.h"
#include "interpose/platform/optional.h"

namespace waitgraph::shim {
namespace {

constinit Late<void*(void*, const char*)> real_dlsym{"dlsym"};

// Searching from behind the shim fails as the program's call would have, and sets dlerror.
WG_NOINLINE void* FailToFind(const char* name) {
  void* volatile nothing = real_dlsym(RTLD_NEXT, name);  // Not a tail call.
  return nothing;
}

}  // namespace

// The real one takes its scope from the return address, so it must be reached by a tail call.
WG_EXPORT void* dlsym(void* handle, const char* name) noexcept {
  if (IsAbsentFunction(name)) return FailToFind(name);
  // A plugin's code is usually first reached this way.
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) HideAbsentFunctionsFrom(handle);
  return real_dlsym(handle, name);
}

}  // namespace waitgraph::shim
