// The usual fix for each kind of finding.
#pragma once

#include <string>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Needs the finding's kind, culprits and steps.
std::string AdviceFor(const Snapshot& snapshot, const Finding& finding);

}  // namespace waitgraph
