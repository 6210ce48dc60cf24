// Where a coroutine of GCC's is suspended. Its frame holds only a number for that, which the debug
// information does not explain, but each co_await has an instruction that stores its own number.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace waitgraph {

// Where in its frame the coroutine with this `body` keeps the number, which has 16 bits.
std::optional<uint32_t> FindResumeNumber(std::span<const uint8_t> body);

// The positions in `body` of the instructions that store `number` at `field` of the frame.
std::vector<size_t> FindSuspensions(std::span<const uint8_t> body, uint32_t field, uint16_t number);

}  // namespace waitgraph
