// What is known when there is no cycle: who waits behind whom.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// A paragraph for each thread that `findings` do not explain. A thread that others wait for comes
// before them, and threads that nobody waits for come last.
std::vector<Fact> WaitChains(const Snapshot& snapshot, const std::vector<Finding>& findings);

}  // namespace waitgraph
