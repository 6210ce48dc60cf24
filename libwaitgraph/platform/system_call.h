// A system call that a thread is in.
#pragma once

#include <array>
#include <cstdint>

namespace waitgraph {

struct SystemCall {
  long number = 0;
  std::array<uint64_t, 6> arguments{};

  bool operator==(const SystemCall&) const = default;
};

}  // namespace waitgraph
