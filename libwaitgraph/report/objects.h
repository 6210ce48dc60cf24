// The words for a tracked object, which the renderers share.
#pragma once

#include <string>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// object "decoder" is draining, with 2 tasks in flight (5 queued, 4 started, 3 finished)
std::string DescribeObject(const TrackedObject& object);

// What stands between it and its end, a phrase each.
std::vector<std::string> DescribeObstacles(const Snapshot& snapshot, const TrackedObject& object);

// last task "decode" queued
std::string DescribeTransition(const Moment& moment);

// +1.250 ms
std::string DescribeElapsed(const Moment& moment);

}  // namespace waitgraph
