#include "libwaitgraph/analysis/hangs/stalls.h"

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/hangs/shutdowns.h"
#include "libwaitgraph/analysis/hangs/wait_graph.h"
#include "libwaitgraph/report/advice.h"
#include "libwaitgraph/report/describe.h"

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

}  // namespace

std::optional<Finding> FindStall(const Snapshot& snapshot) {
  const std::vector<bool> is_frozen = FindFrozenProcesses(snapshot);
  if (std::ranges::find(is_frozen, true) != is_frozen.end()) {
    return StallBecause(snapshot, "no timer or I/O can wake any thread");
  }
  if (const std::optional<ResourceId> lock = FindLockBehindUntimedWait(snapshot)) {
    return StallBecause(snapshot, fmt::format("the holder of {} waits with no timeout",
                                              DescribeResource(snapshot, *lock)));
  }
  return std::nullopt;
}

Finding StallBecause(const Snapshot& snapshot, std::string_view reason) {
  Finding finding = NewFinding(FindingKind::kStall, Confidence::kInferred);
  finding.facts = WaitChains(snapshot, {});
  for (const Fact& step : finding.facts) {
    if (OpensParagraph(step.relation) &&
        (finding.culprits.empty() || finding.culprits.back() != step.actor)) {
      finding.culprits.push_back(step.actor);
    }
  }
  const std::string place = DescribeProcessesOf(snapshot, finding.culprits);
  finding.summary = fmt::format("stall{}{}: {}", place.empty() ? "" : " in ", place, reason);
  const auto is_active = [&](ActorId id) {
    const Activity activity = snapshot.actors[id].activity;
    return activity == Activity::kRunning || activity == Activity::kPolling;
  };
  if (const auto active = std::ranges::count_if(finding.culprits, is_active); active > 0) {
    finding.remarks.push_back(
        fmt::format("Busy or polling: {} of {}. This may be slow work or an endless loop.", active,
                    CountActors(snapshot, finding.culprits)));
  }
  finding.objects = ObjectsInvolvedIn(snapshot, finding);
  finding.advice = AdviceFor(snapshot, finding);
  return finding;
}

Finding StallAtTimeout(const Snapshot& snapshot, std::chrono::duration<double> timeout) {
  return StallBecause(snapshot, fmt::format("still not finished after {:g} s", timeout.count()));
}

}  // namespace waitgraph
