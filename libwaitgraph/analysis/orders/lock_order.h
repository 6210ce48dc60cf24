// lock-order: findings for the cycles of acquisitions in a snapshot.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

std::vector<Finding> FindLockOrders(const Snapshot& snapshot);

// The cycles that cannot happen, each with its excuse. They are not findings.
std::vector<Finding> ListRuledOutOrders(const Snapshot& snapshot);

}  // namespace waitgraph
