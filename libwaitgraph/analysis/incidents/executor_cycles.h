// executor-cycle: executors that call each other synchronously, or against their declared layers.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

std::vector<Finding> FindExecutorCycles(const Snapshot& snapshot);

}  // namespace waitgraph
