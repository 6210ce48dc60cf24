// The little that the shim and the reader need of libdispatch's private layouts.
#pragma once

#include <cstdint>

namespace waitgraph::libdispatch {

// In a queue.
inline constexpr uint64_t kStateOffset = 56;
inline constexpr uint64_t kWidthOffset = 80;

// The tid that has locked a queue's state or a once flag, or 0.
constexpr int32_t OwnerIn(uint32_t word) { return static_cast<int32_t>(word & 0x3fff'ffff); }

}  // namespace waitgraph::libdispatch
