#include "interpose/platform/real.h"

#include <dlfcn.h>

#include <cerrno>
#include <span>

extern "C" {
extern waitgraph::shim::RealSymbol first_real_symbol asm("__start_waitgraph_real");
extern waitgraph::shim::RealSymbol end_of_real_symbols asm("__stop_waitgraph_real");
}

namespace waitgraph::shim {
namespace {

bool AreInOneLibrary(const void* one, const void* other) {
  Dl_info first{};
  Dl_info second{};
  return dladdr(one, &first) != 0 && dladdr(other, &second) != 0 &&
         first.dli_fbase == second.dli_fbase;
}

void* Resolve(const RealSymbol& symbol) {
  void* next = dlsym(RTLD_NEXT, symbol.name);
  if (next == nullptr) dlerror();  // An older glibc lacks it. The program must not find our error.
  if (symbol.version == nullptr) return next;
  // Before glibc 2.36, dlsym may give the obsolete version. dlvsym alone would skip a sanitizer's
  // unversioned wrapper.
  void* exact = dlvsym(RTLD_NEXT, symbol.name, symbol.version);
  return next != exact && exact != nullptr && AreInOneLibrary(next, exact) ? exact : next;
}

}  // namespace

void ResolveRealSymbols() {
  const int saved_errno = errno;
  for (RealSymbol& symbol : std::span(&first_real_symbol, &end_of_real_symbols)) {
    if (Load(symbol.address) == nullptr) Store(symbol.address, Resolve(symbol));
  }
  errno = saved_errno;
}

}  // namespace waitgraph::shim
