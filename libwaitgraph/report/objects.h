// The words for a tracked object, which the renderers share.
#pragma once

#include <string>
#include <vector>

#include "libwaitgraph/model/finding.h"

namespace waitgraph {

// object "decoder" is draining, with 1 task waiting to start, 1 running and 3 finished
std::string DescribeObject(const TrackedObject& object);

// What stands between it and its end, a phrase each.
std::vector<std::string> DescribeObstacles(const Snapshot& snapshot, const TrackedObject& object);

// last task "decode" queued by "main" (4121)
std::string DescribeMoment(const Snapshot& snapshot, const Moment& moment);

// The row of its timelines that the finding is about. Null for a hang, or if no row is.
const Moment* FindFault(const Snapshot& snapshot, const Finding& finding);

// In that last case, the words for a row to end the first timeline with. Otherwise empty.
std::string DescribeUnlistedFault(const Snapshot& snapshot, const Finding& finding);

// +1.250 ms
std::string DescribeElapsed(const Moment& moment);

}  // namespace waitgraph
