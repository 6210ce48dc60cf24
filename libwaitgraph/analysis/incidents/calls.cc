#include "libwaitgraph/analysis/incidents/calls.h"

#include <algorithm>

namespace waitgraph {

bool IsGuessAboutOthersCode(const Snapshot& snapshot, const Incident& call) {
  if (call.confidence == Confidence::kProven || !call.stack) return false;
  const std::vector<Frame>& frames = snapshot.stacks[*call.stack].frames;
  return !frames.empty() && std::ranges::all_of(frames, [](const Frame& frame) {
    return frame.is_library || frame.file.empty();
  });
}

void ExplainCall(const Incident& call, std::vector<Fact>& facts) {
  facts.push_back({Relation::kCalled, call.actor, call.target, call.stack, call.confidence});
  if (call.other) facts.push_back({Relation::kServes, *call.other, call.target});
  if (call.origin) facts.push_back({Relation::kWhileServing, call.actor, call.origin});
}

}  // namespace waitgraph
