// What tracked objects add to a hang: whose timelines explain it, and which are mid-shutdown.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// The objects that a culprit, or a thread behind the culprits, works for, runs in or waits for.
std::vector<ObjectId> ObjectsInvolvedIn(const Snapshot& snapshot, const Finding& finding);

// The objects that have been closed, or whose steps have begun, and that have not got to the end.
std::vector<ObjectId> ListShutdowns(const Snapshot& snapshot);

}  // namespace waitgraph
