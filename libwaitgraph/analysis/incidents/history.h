// Findings about what has happened: self-joins, hazardous calls and joins, and broken expectations.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// One finding for each incident that is one. Needs no names or stacks to tell which are.
std::vector<Finding> FindInIncidents(const Snapshot& snapshot);

}  // namespace waitgraph
