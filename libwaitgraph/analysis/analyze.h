// Every rule, run over one snapshot.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// The rules about the past, which hold whether or not the process is still there.
std::vector<Finding> FindInHistory(const Snapshot& snapshot);

// A dump for someone who suspects a hang: what is stuck or else a stall, the hazards seen so far,
// and what every other thread is doing. It is not consolidated yet.
Report AnalyzeDump(Snapshot snapshot);

}  // namespace waitgraph
