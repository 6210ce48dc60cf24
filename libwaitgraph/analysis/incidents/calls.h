// What the rules about synchronous calls share.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// The paragraph for a synchronous call.
void ExplainCall(const Incident& call, std::vector<Fact>& facts);

}  // namespace waitgraph
