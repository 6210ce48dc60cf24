// Works out what a seccomp filter would answer, without asking the kernel.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>

namespace waitgraph::shim {

inline constexpr int64_t kAnyArgument = -1;

// A system call, and those of its first arguments that are known.
struct CallShape {
  long number = 0;
  int64_t first = kAnyArgument;
  int64_t second = kAnyArgument;
  int64_t third = kAnyArgument;
  int64_t fourth = kAnyArgument;
};

// Whether the filter lets every such call through. False where that cannot be told.
bool AlwaysAllows(std::span<const sock_filter> filter, const CallShape& call);

}  // namespace waitgraph::shim
