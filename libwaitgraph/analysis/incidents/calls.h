// What the rules about synchronous calls share.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Whether a call was only inferred, in code that has no line information. That is somebody else's
// runtime as a rule, whose own hand-offs look just like calls, and which its user cannot change.
bool IsGuessAboutOthersCode(const Snapshot& snapshot, const Incident& call);

// The paragraph for a synchronous call.
void ExplainCall(const Incident& call, std::vector<Fact>& facts);

}  // namespace waitgraph
