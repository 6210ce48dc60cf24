// What a function's first instructions say of its frame.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace waitgraph {

// The least distance from the stack pointer up to the frame pointer, in the body of the function
// that starts with `code`. Null if it is not seen to set a frame pointer.
std::optional<uint64_t> LeastFrameSize(std::span<const uint8_t> code);

}  // namespace waitgraph
