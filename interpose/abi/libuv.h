// How the shim tells the reader who last gave work to libuv's pool.
#pragma once

#include <cstdint>

namespace waitgraph::libuv {

// A post is recorded as a wake-up of this address, at which no object can live.
inline constexpr uint64_t kPoolKey = 0x7570;

}  // namespace waitgraph::libuv
