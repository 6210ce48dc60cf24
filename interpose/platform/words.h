// Addresses as numbers, and the attributes that the whole shim uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#define WG_EXPORT extern "C" __attribute__((visibility("default")))
// For a function that an older glibc lacks. optional.cc hides it there.
#define WG_EXPORT_IF_PRESENT WG_EXPORT __attribute__((section("waitgraph_frameworks")))
#define WG_INLINE inline __attribute__((always_inline))
#define WG_INLINE_LAMBDA __attribute__((always_inline))
#define WG_FLATTEN __attribute__((flatten))
#define WG_NOINLINE __attribute__((noinline))
// -fvisibility does not reach a declaration, whose users would then load its address first.
#define WG_HIDDEN __attribute__((visibility("hidden")))

namespace waitgraph::shim {

template <typename T>
WG_INLINE uint64_t AsWord(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<uint64_t>(value);
  } else {
    return static_cast<uint64_t>(value);
  }
}

template <typename T>
WG_INLINE T* At(uint64_t address) {
  return reinterpret_cast<T*>(address);
}

constexpr size_t RoundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// For one `hash`, no two values give the same result.
WG_INLINE uint64_t Mix(uint64_t hash, uint64_t value) {
  return ((hash << 23 | hash >> 41) ^ value) * 0x9e3779b97f4a7c15;
}

}  // namespace waitgraph::shim
