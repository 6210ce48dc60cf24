// The libc functions behind the wrappers.
//
// All are resolved together at the first call into the shim. A later dlsym could wait for the
// loader's lock while a library constructor waits for us.
#pragma once

#include "interpose/platform/atomics.h"

namespace waitgraph::shim {

struct alignas(32) RealSymbol {
  void* address;
  const char* name;
  const char* version;
};

void ResolveRealSymbols();

template <typename Signature>
struct Real {
  RealSymbol symbol;

  // For code that has seen this thread being recorded, which implies that all is resolved.
  WG_INLINE Signature* resolved() const { return reinterpret_cast<Signature*>(symbol.address); }

  template <typename... Args>
  WG_INLINE auto operator()(Args... args) const {
    if (Load(symbol.address) == nullptr) [[unlikely]]
      ResolveRealSymbols();
    return resolved()(args...);
  }
};

}  // namespace waitgraph::shim

// Declares real_NAME. The linker gathers these into one array.
#define WG_REAL_SYMBOL(name, Signature, symbol, version)                    \
  __attribute__((section("waitgraph_real"),                                 \
                 used)) static constinit ::waitgraph::shim::Real<Signature> \
      real_##name {                                                         \
    { nullptr, symbol, version }                                            \
  }
#define WG_REAL_VERSION(name, version) WG_REAL_SYMBOL(name, decltype(::name), #name, version)
#define WG_REAL(name) WG_REAL_VERSION(name, nullptr)
