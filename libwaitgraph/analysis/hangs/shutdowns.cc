#include "libwaitgraph/analysis/hangs/shutdowns.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace waitgraph {

std::vector<ObjectId> ObjectsInvolvedIn(const Snapshot& snapshot, const Finding& finding) {
  std::vector<ObjectId> objects = snapshot.objects.ids();
  if (objects.empty()) return objects;
  absl::flat_hash_set<ActorId> actors(finding.culprits.begin(), finding.culprits.end());
  for (const Fact& wait : finding.blocked) actors.insert(wait.actor);
  const auto has_one = [&](const std::vector<ActorId>& some) {
    return std::ranges::any_of(some, [&](ActorId actor) { return actors.contains(actor); });
  };
  std::erase_if(objects, [&](ObjectId id) {
    const TrackedObject& object = snapshot.objects[id];
    const bool is_involved = has_one(object.workers) || has_one(object.runners) ||
                             has_one(object.waiters) ||
                             (finding.kind == FindingKind::kStall && IsShuttingDown(object));
    return !object.is_current || !is_involved;
  });
  std::ranges::stable_sort(objects, std::greater{},
                           [&](ObjectId id) { return IsShuttingDown(snapshot.objects[id]); });
  return objects;
}

std::vector<ObjectId> ListShutdowns(const Snapshot& snapshot) {
  std::vector<ObjectId> objects = snapshot.objects.ids();
  std::erase_if(objects, [&](ObjectId id) {
    return !snapshot.objects[id].is_current || !IsShuttingDown(snapshot.objects[id]);
  });
  return objects;
}

}  // namespace waitgraph
