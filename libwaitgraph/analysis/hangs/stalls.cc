#include "libwaitgraph/analysis/hangs/stalls.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hangs/activities.h"
#include "libwaitgraph/analysis/hangs/causes.h"
#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/hangs/holders.h"
#include "libwaitgraph/analysis/hangs/library_stalls.h"
#include "libwaitgraph/analysis/hangs/shutdowns.h"
#include "libwaitgraph/analysis/hangs/wait_graph.h"

namespace waitgraph {
namespace {

bool HasWakerThatMoves(const Snapshot& snapshot, const Actor& waiter) {
  return !waiter.waits.empty() &&
         std::ranges::any_of(
             snapshot.resources[waiter.waits.front().resource].signallers, [&](ActorId id) {
               const Activity activity = snapshot.actors[id].activity;
               return activity == Activity::kRunning || activity == Activity::kPolling ||
                      activity == Activity::kTimer;
             });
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
    if (actor.is_settled && is_untimed && !has_owner && !HasWakerThatMoves(snapshot, actor))
      graph.nodes[Index(id)] = {.needs_any = true};
  }
  std::vector<bool> is_untimed(graph.nodes.size());
  for (const Knot& knot : FindKnots(graph)) {
    for (const uint32_t node : knot.members) is_untimed[node] = true;
    for (const uint32_t node : knot.behind) is_untimed[node] = true;
  }
  return is_untimed;
}

// The actors in an untimed chain that have a wait for which `matches` holds.
std::vector<ActorId> FindUntimedWaiters(const Snapshot& snapshot,
                                        const std::vector<bool>& is_untimed, const auto& matches) {
  std::vector<ActorId> waiters = snapshot.actors.ids();
  std::erase_if(waiters, [&](ActorId id) {
    const Actor& actor = snapshot.actors[id];
    return !is_untimed[Index(id)] || std::ranges::none_of(actor.waits, [&](const Wait& wait) {
      const Resource& awaited = snapshot.resources[wait.resource];
      return std::ranges::any_of(awaited.holds,
                                 [&](const Hold& hold) { return is_untimed[Index(hold.actor)]; }) &&
             matches(actor, awaited);
    });
  });
  return waiters;
}

// A thread that works may hold any of those locks. One that sleeps may too, but is unlikely to hold
// several, and a heartbeat sleeps as well.
std::vector<ActorId> FindWaitersForNobody(const Snapshot& snapshot) {
  struct Tally {
    std::vector<ActorId> waiters;
    std::set<ResourceId> locks;
    bool has_worker = false;
    bool has_sleeper = false;
  };
  std::vector<Tally> tallies(snapshot.processes.size());
  for (const ActorId id : snapshot.actors.ids()) {
    const Actor& actor = snapshot.actors[id];
    Tally& tally = tallies[Index(actor.process)];
    if (const std::optional<ResourceId> lock = OwnerlessLockOf(snapshot, actor)) {
      tally.waiters.push_back(id);
      tally.locks.insert(*lock);
    } else if (actor.kind == ActorKind::kThread && !IsGone(actor)) {
      tally.has_worker |= IsAtWork(snapshot, actor) || !IsUnderstood(actor) ||
                          actor.activity == Activity::kUnknown ||
                          actor.activity == Activity::kStopped;
      tally.has_sleeper |= actor.activity != Activity::kBlocked && !IsListening(actor);
    }
  }
  for (const Tally& tally : tallies) {
    if (!tally.has_worker && tally.locks.size() > (tally.has_sleeper ? 1U : 0U))
      return tally.waiters;
  }
  return {};
}

std::vector<ActorId> ListActorsOfFrozenProcesses(const Snapshot& snapshot) {
  const std::vector<bool> is_frozen = FindFrozenProcesses(snapshot);
  std::vector<ActorId> actors = snapshot.actors.ids();
  std::erase_if(actors, [&](ActorId id) { return !is_frozen[Index(snapshot.actors[id].process)]; });
  return actors;
}

}  // namespace

Finding StallOf(const Snapshot& snapshot, Rule rule, std::span<const ActorId> starts) {
  Finding finding = NewFinding(rule, Confidence::kInferred);
  const CauseRanking ranking(snapshot);
  const std::optional<Cause> cause = finding.particulars.cause = ranking.MostLikelyFrom(starts);
  if (cause) finding.facts = ChainsAmong(snapshot, ranking.Involved(*cause), cause->root);
  for (const Fact& fact : finding.facts) {
    if (!OpensParagraph(fact.relation) ||
        (!finding.culprits.empty() && finding.culprits.back() == fact.actor))
      continue;
    finding.culprits.push_back(fact.actor);
    const Actor& culprit = snapshot.actors[fact.actor];
    if (culprit.activity == Activity::kPolling || culprit.activity == Activity::kRunning)
      ++finding.particulars.busy_culprits;
  }
  finding.objects = ObjectsInvolvedIn(snapshot, finding);
  return finding;
}

std::optional<Finding> FindStall(const Snapshot& snapshot) {
  if (const std::optional<HolderStall> stall = FindHolderStall(snapshot)) {
    Finding finding = StallOf(snapshot, stall->rule, {&stall->waiter, 1});
    finding.particulars.subjects = {stall->lock};
    return finding;
  }
  if (std::optional<Finding> in_library = FindLibraryStall(snapshot)) return in_library;
  const std::vector<bool> is_untimed = FindUntimedChains(snapshot);
  // A daemon holds its lock file for life, and a standby is meant to wait for it.
  const auto is_lock = [](const Actor& /*waiter*/, const Resource& awaited) {
    return IsLock(awaited.kind) && awaited.kind != ResourceKind::kFileLock;
  };
  const auto is_teardown = [&](const Actor& waiter, const Resource& awaited) {
    return awaited.kind == ResourceKind::kThreadExit &&
           (IsTearingDown(snapshot, waiter) ||
            snapshot.actors[awaited.holds.front().actor].closed_descriptor);
  };
  // Bystanders change only the last of these, so a hang reads the same beside them.
  const std::pair<Rule, std::vector<ActorId>> rules[] = {
      {Rule::kUntimedHolder, FindUntimedWaiters(snapshot, is_untimed, is_lock)},
      {Rule::kUnknownHolders, FindWaitersForNobody(snapshot)},
      {Rule::kUntimedTeardown, FindUntimedWaiters(snapshot, is_untimed, is_teardown)},
      {Rule::kFrozenProcess, ListActorsOfFrozenProcesses(snapshot)}};
  for (const auto& [rule, starts] : rules) {
    if (!starts.empty()) return StallOf(snapshot, rule, starts);
  }
  return std::nullopt;
}

Finding StallAtTimeout(const Snapshot& snapshot, std::chrono::duration<double> timeout) {
  if (std::optional<Finding> pool = FindLibraryStall(snapshot);
      pool && pool->rule == Rule::kBlockedPool)
    return *std::move(pool);
  // With no time at all, it is a standstill that has ended the run.
  const Rule rule = timeout.count() > 0 ? Rule::kTimedOut : Rule::kFrozenProcess;
  Finding finding = StallOf(snapshot, rule, snapshot.actors.ids());
  finding.particulars.timeout = timeout;
  return finding;
}

}  // namespace waitgraph
