// The rules that need the calls and the named locks of all of a snapshot's services.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

bool HasExchanges(const Snapshot& snapshot);

// Lock orders and deadlines.
std::vector<Finding> FindInExchanges(const Snapshot& snapshot);

// Adds those of them that the report lacks.
void AddFindingsInExchanges(Report& report);

}  // namespace waitgraph
