// What the rules share: how a finding starts, and the facts with which it explains a wait.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Whether `hold` keeps a reader, or else a writer, waiting.
bool Conflicts(const Hold& hold, bool waits_to_read);

Fact WaitFact(const Snapshot& snapshot, ActorId actor, const Wait& wait);

// The wait, then those of its holders that `include` accepts, its last signal, and how it
// has been misused.
void ExplainWait(const Snapshot& snapshot, ActorId actor, const Wait& wait,
                 const std::function<bool(const Hold&)>& include, std::vector<Fact>& facts);

// Finds the holds that facts speak of. A lock may have thousands of readers, and a finding them
// all.
class HoldIndex {
 public:
  explicit HoldIndex(const Snapshot& snapshot) : snapshot_(snapshot) {}

  const std::vector<const Hold*>& Of(ActorId actor, ResourceId resource);

 private:
  const Snapshot& snapshot_;
  std::map<ResourceId, std::map<ActorId, std::vector<const Hold*>>> holds_;
};

Finding NewFinding(Rule rule, Confidence confidence);

// With the incident's count, thread, timelines and particulars, and no facts yet.
Finding FindingFrom(const Incident& incident, Rule rule);

// Whether it, its target and the locks that were held are all of kinds that this release knows.
bool IsWhollyUnderstood(const Snapshot& snapshot, const Incident& incident);

}  // namespace waitgraph
