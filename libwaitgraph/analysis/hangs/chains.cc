#include "libwaitgraph/analysis/hangs/chains.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hangs/shutdowns.h"
#include "libwaitgraph/analysis/hangs/wait_graph.h"
#include "libwaitgraph/report/advice.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

// Walks from holders to their waiters, through each resource once.
class ChainIndex {
 public:
  explicit ChainIndex(const Snapshot& snapshot)
      : snapshot_(snapshot), held_(snapshot.actors.size()), waiters_(snapshot.resources.size()) {
    for (const ResourceId id : snapshot.resources.ids()) {
      for (const Hold& hold : snapshot.resources[id].holds) held_[Index(hold.actor)].push_back(id);
    }
    for (const ActorId id : snapshot.actors.ids()) {
      for (const Wait& wait : snapshot.actors[id].waits) {
        waiters_[Index(wait.resource)].push_back(id);
      }
    }
  }

  const std::vector<ResourceId>& HeldBy(ActorId actor) const { return held_[Index(actor)]; }

  bool IsRoot(ActorId actor) const {
    return std::ranges::all_of(snapshot_.actors[actor].waits, [&](const Wait& wait) {
      return snapshot_.resources[wait.resource].holds.empty();
    });
  }

  bool IsAwaited(ActorId actor) const {
    return std::ranges::any_of(HeldBy(actor),
                               [&](ResourceId held) { return !waiters_[Index(held)].empty(); });
  }

  // Appends `root` and whoever is behind it, unless they are listed already.
  void ListChain(ActorId root, std::vector<bool>& is_listed, std::vector<ActorId>& order) {
    std::vector<ActorId> pending{root};
    while (!pending.empty()) {
      const ActorId actor = pending.back();
      pending.pop_back();
      if (is_listed[Index(actor)]) continue;
      is_listed[Index(actor)] = true;
      order.push_back(actor);
      for (const ResourceId held : HeldBy(actor)) {
        std::vector<ActorId>& waiters = waiters_[Index(held)];
        pending.insert(pending.end(), waiters.rbegin(), waiters.rend());
        waiters.clear();
      }
    }
  }

 private:
  const Snapshot& snapshot_;
  std::vector<std::vector<ResourceId>> held_;
  std::vector<std::vector<ActorId>> waiters_;
};

std::vector<ActorId> ChainOrder(const Snapshot& snapshot, ChainIndex index) {
  std::vector<ActorId> starts = snapshot.actors.ids();
  std::vector<int> rank(starts.size());
  for (const ActorId actor : starts) {
    const bool is_root = index.IsRoot(actor);
    rank[Index(actor)] = !is_root ? 1 : index.IsAwaited(actor) ? 0 : 2;
  }
  std::ranges::stable_sort(starts, {}, [&](ActorId actor) { return rank[Index(actor)]; });
  std::vector<bool> is_listed(starts.size());
  std::vector<ActorId> order;
  for (const ActorId start : starts) index.ListChain(start, is_listed, order);
  return order;
}

void ExplainThread(const Snapshot& snapshot, const ChainIndex& index, ActorId id,
                   std::vector<Fact>& facts) {
  constexpr size_t kMaxLocksListed = 8;
  const Actor& actor = snapshot.actors[id];
  if (actor.waits.empty()) facts.push_back({Relation::kIs, id, {}, actor.stack});
  for (const Wait& wait : actor.waits) {
    if (wait.is_relock && snapshot.resources[wait.resource].holds.empty()) continue;
    ExplainWait(
        snapshot, id, wait, [](const Hold&) { return true; }, facts);
  }
  size_t listed = 0;
  for (const ResourceId held : index.HeldBy(id)) {
    const Resource& lock = snapshot.resources[held];
    if (!IsLock(lock.kind) || lock.kind == ResourceKind::kOnce) continue;
    const auto hold = std::ranges::find(lock.holds, id, &Hold::actor);
    if (hold->mode == HoldMode::kQueued) continue;
    facts.push_back({Relation::kWhileHolding, id, held, hold->stack});
    if (++listed == kMaxLocksListed) break;
  }
}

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

std::vector<Fact> WaitChains(const Snapshot& snapshot, const std::vector<Finding>& findings) {
  std::vector<bool> is_explained(snapshot.actors.size());
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::kError) continue;
    for (const ActorId culprit : finding.culprits) is_explained[Index(culprit)] = true;
    for (const Fact& wait : finding.blocked) is_explained[Index(wait.actor)] = true;
  }
  const ChainIndex index(snapshot);
  std::vector<Fact> facts;
  for (const ActorId id : ChainOrder(snapshot, index)) {
    const Actor& actor = snapshot.actors[id];
    if (actor.kind != ActorKind::kProcess && !IsGone(actor) && !is_explained[Index(id)]) {
      ExplainThread(snapshot, index, id, facts);
    }
  }
  return facts;
}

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

}  // namespace waitgraph
