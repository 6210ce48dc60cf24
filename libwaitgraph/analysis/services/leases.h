// Timeouts that disagree. Only durations are compared, never the clocks of two processes.
#pragma once

#include <optional>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// For an incident that one process could tell by itself. Null if it lacks its lock or its times.
std::optional<Finding> ExplainOverrun(const Incident& incident, Rule rule);

// Callees that held a lock past a deadline that only their caller knew.
std::vector<Finding> FindLateCallees(const Snapshot& snapshot);

}  // namespace waitgraph
