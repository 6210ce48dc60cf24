// Findings about tracked objects and teardown steps that broke their protocol.
#pragma once

#include <optional>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Null for an incident of another family, or one that lacks its subjects.
std::optional<Finding> ExplainLifecycleIncident(const Incident& incident);

}  // namespace waitgraph
