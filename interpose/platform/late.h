// Functions of libraries that the shim does not link to, and that a plugin may load at any time.
#pragma once

#include <cstdint>

#include "interpose/platform/atomics.h"
#include "interpose/platform/loader.h"

namespace waitgraph::shim {

struct LateSymbol {
  void* address = nullptr;
  bool is_permanent = false;  // Its library is never unloaded.
  LoadedObject library;
};

// The first definition in a library after the shim, or null. dlsym would miss a library that was
// loaded with RTLD_LOCAL, clear dlerror, and wait for the loader's lock.
LateSymbol FindLateSymbol(const char* name);

// The same, but from the library that the code at `pc` was linked to, if it names one that defines
// the function. Python's wheels, for one, each bring a copy of a library under a name of its own.
void* FindLinkedSymbol(const char* name, uint64_t pc);

bool IsDefinedOutsideShim(const char* name);

// What a wrapper calls if no library defines its function, as after a probe that optional.h could
// not answer: a function that does nothing, and returns 0. The core defines it, and notes the gap.
void* MissingFunction();

// Forwards any argument that travels in one or two registers, such as a time or a deadline.
struct TwoWords {
  uint64_t first;
  uint64_t second;
};

template <typename Signature>
class Late {
 public:
  explicit constexpr Late(const char* name) : name_(name) {}

  Signature* get() {
    const uint64_t valid_at = Load(valid_at_);
    if (valid_at != kAlways && valid_at != UnloadCount()) [[unlikely]]
      return Resolve();
    return reinterpret_cast<Signature*>(Load(address_));
  }

  template <typename... Args>
  WG_INLINE auto operator()(Args... args) {
    return get()(args...);
  }

 private:
  static constexpr uint64_t kNever = UINT64_MAX;
  static constexpr uint64_t kAlways = kNever - 1;

  WG_NOINLINE Signature* Resolve() {
    const uint32_t unloads = UnloadCount();
    const LateSymbol symbol = FindLateSymbol(name_);
    if (symbol.address == nullptr) return reinterpret_cast<Signature*>(MissingFunction());
    Store(address_, symbol.address);
    Store(valid_at_, symbol.is_permanent ? kAlways : unloads);
    return reinterpret_cast<Signature*>(symbol.address);
  }

  const char* name_;
  void* address_ = nullptr;
  uint64_t valid_at_ = kNever;
};

}  // namespace waitgraph::shim

// Every exported function of a framework has this, by which optional.cc knows them.
#define WG_FRAMEWORK __attribute__((visibility("default"), section("waitgraph_frameworks")))

// Starts the definition of a wrapper for `symbol`, and declares real_NAME.
#define WG_WRAP(Result, Name, symbol, parameters)                                  \
  static constinit ::waitgraph::shim::Late<Result parameters> real_##Name{symbol}; \
  WG_FRAMEWORK Result Name parameters asm(symbol);                                 \
  Result Name parameters
