// What the kernel says of the process's mappings.
#pragma once

#include <cstdint>

namespace waitgraph::shim {

enum class Sharing { kPrivate, kShared, kUnknown };

// It needs a descriptor for a moment, and reads all of /proc/self/maps up to the address.
Sharing SharingOf(uint64_t address);

}  // namespace waitgraph::shim
