// A stall lists every thread. This picks the facts that tell it from another stall.
#pragma once

#include <vector>

#include "libwaitgraph/model/finding.h"

namespace waitgraph {

// Leaves out heartbeats and idle event loops, unless they are a main thread or are waited for.
std::vector<Fact> FactsThatIdentifyStall(const Snapshot& snapshot, const Finding& stall);

}  // namespace waitgraph
