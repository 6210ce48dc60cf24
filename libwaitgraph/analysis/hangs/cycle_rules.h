// Which rule a deadlock breaks, going by what its cycle passes through.
#pragma once

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Needs the deadlock's culprits and facts.
Rule RuleOfCycle(const Snapshot& snapshot, const Finding& deadlock);

}  // namespace waitgraph
