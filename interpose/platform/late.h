// Functions of libraries that the shim does not link to, and that a plugin may load at any time.
#pragma once

#include <cstdint>

#include "interpose/platform/atomics.h"
#include "interpose/platform/loader.h"

namespace waitgraph::shim {

// The first definition in a library after the shim, or null. dlsym would miss a library that was
// loaded with RTLD_LOCAL, clear dlerror, and wait for the loader's lock.
void* FindLateSymbol(const char* name);

// The same, but from the library that the code at `pc` was linked to, if it names one that defines
// the function. Python's wheels, for one, each bring a copy of a library under a name of its own.
void* FindLinkedSymbol(const char* name, uint64_t pc);

// The program called a function that only the shim defines.
[[noreturn]] void DieWithoutSymbol(const char* name);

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
    const uint32_t unloads = UnloadCount();
    if (Load(valid_at_) != unloads + 1) [[unlikely]] {
      Store(address_, FindLateSymbol(name_));
      if (Load(address_) == nullptr) DieWithoutSymbol(name_);
      Store(valid_at_, unloads + 1);
    }
    return reinterpret_cast<Signature*>(Load(address_));
  }

  template <typename... Args>
  WG_INLINE auto operator()(Args... args) {
    return get()(args...);
  }

 private:
  const char* name_;
  void* address_ = nullptr;
  uint32_t valid_at_ = 0;
};

}  // namespace waitgraph::shim

// Starts the definition of a wrapper for `symbol`, and declares real_NAME.
#define WG_WRAP(Result, Name, symbol, parameters)                                  \
  static constinit ::waitgraph::shim::Late<Result parameters> real_##Name{symbol}; \
  __attribute__((visibility("default"))) Result Name parameters asm(symbol);       \
  Result Name parameters
