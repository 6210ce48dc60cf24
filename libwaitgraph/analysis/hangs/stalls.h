// stall: nothing moves, though no cycle shows why.
#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// A stall that no idle server has: no timer or I/O can wake any thread of a process, threads queue
// for a lock that nobody is on the way to release, or a teardown joins a thread that waits with no
// timeout. Only the last needs stacks.
std::optional<Finding> FindStall(const Snapshot& snapshot);

// A stall, or else a blocked pool, whatever the threads are doing, since they have had `timeout` to
// finish.
Finding StallAtTimeout(const Snapshot& snapshot, std::chrono::duration<double> timeout);

// Its cause is among `starts` or whoever they wait for, and comes first. Bystanders are left out.
Finding StallOf(const Snapshot& snapshot, Rule rule, std::span<const ActorId> starts);

}  // namespace waitgraph
