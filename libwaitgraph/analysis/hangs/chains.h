// What is known when there is no cycle: the wait chains, and whether they amount to a stall.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// A paragraph for each thread that `findings` do not explain. A thread that others wait for comes
// before them, and threads that nobody waits for come last.
std::vector<Fact> WaitChains(const Snapshot& snapshot, const std::vector<Finding>& findings);

// A stall if no timer or I/O can wake any thread of a process, or if threads queue for a lock whose
// holder waits with no timeout.
std::optional<Finding> FindStall(const Snapshot& snapshot);

// A stall whatever the threads are doing.
Finding StallBecause(const Snapshot& snapshot, std::string_view reason);

}  // namespace waitgraph
