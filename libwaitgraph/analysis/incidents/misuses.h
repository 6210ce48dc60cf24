// Findings for locks and condition variables that were misused.
#pragma once

#include <optional>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// `misuse` is one of the snapshot's incidents, of a kind that IsLockMisuse. Null if it is excused,
// or if another incident tells the same story.
std::optional<Finding> ExplainMisuse(const Snapshot& snapshot, const Incident& misuse);

}  // namespace waitgraph
