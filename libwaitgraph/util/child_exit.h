// A wait for a child that cannot last for ever.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

namespace waitgraph {

// Reaps the child and returns its wait status. Null if it is still running at `deadline`, which may
// have passed already.
std::optional<int> AwaitChildExit(pid_t pid, std::chrono::steady_clock::time_point deadline);

}  // namespace waitgraph
