// stall: nothing moves, though no cycle shows why.
#pragma once

#include <chrono>
#include <optional>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// A stall if no timer or I/O can wake any thread of a process, or if threads queue for a lock whose
// holder waits with no timeout.
std::optional<Finding> FindStall(const Snapshot& snapshot);

// A stall whatever the threads are doing, since they have had `timeout` to finish.
Finding StallAtTimeout(const Snapshot& snapshot, std::chrono::duration<double> timeout);

}  // namespace waitgraph
