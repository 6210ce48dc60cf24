#include "libwaitgraph/analysis/hangs/stalls.h"

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/hangs/shutdowns.h"
#include "libwaitgraph/analysis/hangs/wait_graph.h"

namespace waitgraph {
namespace {

// Whether the actor, and whoever it waits for in turn, is in a wait with no timeout.
std::vector<bool> FindUntimedChains(const Snapshot& snapshot) {
  NeedGraph graph = WaitGraph(snapshot, Confidence::kInferred).graph();
  for (const ActorId id : snapshot.actors.ids()) {
    const Actor& actor = snapshot.actors[id];
    const bool is_untimed =
        actor.activity == Activity::kBlocked || actor.activity == Activity::kInput;
    const bool has_owner = std::ranges::any_of(actor.waits, [&](const Wait& wait) {
      return !wait.is_relock && !snapshot.resources[wait.resource].holds.empty();
    });
    if (actor.is_settled && is_untimed && !has_owner) graph.nodes[Index(id)] = {.needs_any = true};
  }
  std::vector<bool> is_untimed(graph.nodes.size());
  for (const Knot& knot : FindKnots(graph)) {
    for (const uint32_t node : knot.members) is_untimed[node] = true;
    for (const uint32_t node : knot.behind) is_untimed[node] = true;
  }
  return is_untimed;
}

std::optional<ResourceId> FindLockBehindUntimedWait(const Snapshot& snapshot) {
  const std::vector<bool> is_untimed = FindUntimedChains(snapshot);
  for (const ActorId id : snapshot.actors.ids()) {
    for (const Wait& wait : snapshot.actors[id].waits) {
      const Resource& lock = snapshot.resources[wait.resource];
      // A daemon holds its lock file for life, and a standby is meant to wait for it.
      if (is_untimed[Index(id)] && IsLock(lock.kind) && lock.kind != ResourceKind::kFileLock &&
          std::ranges::any_of(lock.holds,
                              [&](const Hold& hold) { return is_untimed[Index(hold.actor)]; })) {
        return wait.resource;
      }
    }
  }
  return std::nullopt;
}

Finding Stall(const Snapshot& snapshot, Rule rule) {
  Finding finding = NewFinding(rule, Confidence::kInferred);
  finding.facts = WaitChains(snapshot, {});
  for (const Fact& fact : finding.facts) {
    finding.particulars.has_early_signal |= fact.relation == Relation::kSignalledNobody;
    if (!OpensParagraph(fact.relation) ||
        (!finding.culprits.empty() && finding.culprits.back() == fact.actor))
      continue;
    finding.culprits.push_back(fact.actor);
    const Activity activity = snapshot.actors[fact.actor].activity;
    if (activity == Activity::kRunning || activity == Activity::kPolling)
      ++finding.particulars.busy_culprits;
  }
  finding.objects = ObjectsInvolvedIn(snapshot, finding);
  return finding;
}

}  // namespace

std::optional<Finding> FindStall(const Snapshot& snapshot) {
  const std::vector<bool> is_frozen = FindFrozenProcesses(snapshot);
  if (std::ranges::find(is_frozen, true) != is_frozen.end())
    return Stall(snapshot, Rule::kFrozenProcess);
  const std::optional<ResourceId> lock = FindLockBehindUntimedWait(snapshot);
  if (!lock) return std::nullopt;
  Finding finding = Stall(snapshot, Rule::kUntimedHolder);
  finding.particulars.subjects = {*lock};
  return finding;
}

Finding StallAtTimeout(const Snapshot& snapshot, std::chrono::duration<double> timeout) {
  Finding finding = Stall(snapshot, Rule::kTimedOut);
  finding.particulars.timeout = timeout;
  return finding;
}

}  // namespace waitgraph
