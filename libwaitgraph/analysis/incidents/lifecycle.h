// Findings about tracked objects and teardown steps that broke their protocol.
#pragma once

#include <optional>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// With its advice. Null for an event of another family, or one that lacks its subjects.
std::optional<Finding> ExplainLifecycleEvent(const Snapshot& snapshot, const Incident& incident);

}  // namespace waitgraph
