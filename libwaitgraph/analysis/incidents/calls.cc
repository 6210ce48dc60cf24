#include "libwaitgraph/analysis/incidents/calls.h"

namespace waitgraph {

void ExplainCall(const Incident& call, std::vector<Fact>& facts) {
  facts.push_back({Relation::kCalled, call.actor, call.target, call.stack, call.confidence});
  if (call.other) facts.push_back({Relation::kServes, *call.other, call.target});
  if (call.origin) facts.push_back({Relation::kWhileServing, call.actor, call.origin});
}

}  // namespace waitgraph
