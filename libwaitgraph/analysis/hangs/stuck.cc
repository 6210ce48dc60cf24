#include "libwaitgraph/analysis/hangs/stuck.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <span>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hangs/cycle_rules.h"
#include "libwaitgraph/analysis/hangs/holders.h"
#include "libwaitgraph/analysis/hangs/shutdowns.h"
#include "libwaitgraph/analysis/hangs/victim.h"
#include "libwaitgraph/analysis/hangs/wait_graph.h"

namespace waitgraph {
namespace {

class KnotExplainer {
 public:
  KnotExplainer(const Snapshot& snapshot, const WaitGraph& graph, const Knot& knot,
                Confidence confidence)
      : snapshot_(snapshot),
        graph_(graph),
        knot_(knot),
        confidence_(confidence),
        members_(knot.members.begin(), knot.members.end()) {}

  std::optional<Finding> Explain(const std::vector<uint32_t>& held_locks) const {
    const std::optional<ResourceId> resource = graph_.ResourceAt(knot_.members.front());
    Finding finding = resource ? ExplainDeadEnd(*resource) : ExplainCycle();
    // PostgreSQL breaks a cycle of its own sessions by itself.
    if (std::ranges::all_of(finding.culprits, [&](ActorId id) {
          return snapshot_.actors[id].kind == ActorKind::kSession;
        })) {
      return std::nullopt;
    }
    if (finding.kind == FindingKind::kDeadlock || finding.kind == FindingKind::kPoolStarvation) {
      finding.victim = ChooseVictim(snapshot_, graph_, knot_, finding.culprits, held_locks);
    }
    NoteTimeLeft(snapshot_, finding);
    ListBlocked(finding);
    finding.objects = ObjectsInvolvedIn(snapshot_, finding);
    return finding;
  }

 private:
  // A resource whose holders are gone. Its waiters are the culprits.
  Finding ExplainDeadEnd(ResourceId resource) const {
    Finding finding{.confidence = confidence_, .particulars = {.subjects = {resource}}};
    for (const uint32_t node : knot_.behind) {
      const std::optional<ActorId> actor = graph_.ActorAt(node);
      if (!actor) continue;
      for (const Wait& wait : snapshot_.actors[*actor].waits) {
        if (!LeadsIntoKnot(*actor, wait)) continue;
        finding.culprits.push_back(*actor);
        ExplainWait(
            snapshot_, *actor, wait,
            [&](const Hold& hold) {
              return IsGone(snapshot_.actors[hold.actor]) || IsLeftBehind(hold);
            },
            finding.facts);
      }
    }
    const bool is_lost_in_fork = std::ranges::any_of(finding.facts, [&](const Fact& fact) {
      return snapshot_.actors[fact.actor].activity == Activity::kLostInFork;
    });
    const ResourceKind kind = snapshot_.resources[resource].kind;
    if (IsLock(kind)) {
      SetRule(finding, is_lost_in_fork ? Rule::kHolderLostInFork : Rule::kHolderExited);
    } else if (kind == ResourceKind::kCondvarWaiters) {
      SetRule(finding, is_lost_in_fork ? Rule::kWaiterLostInFork : Rule::kWaiterDied);
    } else if (is_lost_in_fork) {
      SetRule(finding, Rule::kWakerLostInFork);
      finding.particulars.is_tentative = kind == ResourceKind::kSemaphore || HasCompany(finding);
    } else if (IsBareWait(kind)) {
      // A server whose last client has crashed looks the same.
      SetRule(finding, Rule::kWakerKilled);
      finding.particulars.is_tentative = true;
    } else {
      SetRule(finding, Rule::kUnservedExecutor);
    }
    ExplainIdleHolder(snapshot_, resource, finding);
    return finding;
  }

  // Whether its process has other threads than the culprits.
  bool HasCompany(const Finding& finding) const {
    const ProcessId process = snapshot_.actors[finding.facts.front().actor].process;
    return std::ranges::count_if(snapshot_.actors.rows, [&](const Actor& actor) {
             return actor.process == process && actor.kind == ActorKind::kThread && !IsGone(actor);
           }) > std::ssize(finding.culprits);
  }

  Finding ExplainCycle() const {
    Finding finding{.confidence = confidence_};
    for (const ActorId actor : ActorsAlongCycle()) {
      finding.culprits.push_back(actor);
      ExplainCulprit(actor, finding.facts);
    }
    if (finding.culprits.empty()) return finding;
    finding.particulars.is_tentative = std::ranges::any_of(finding.facts, [&](const Fact& fact) {
      const Wakers* wakers = graph_.PresumedWakers(fact.actor);
      return wakers != nullptr && wakers->is_tentative;
    });
    const auto threads =
        static_cast<size_t>(std::ranges::count_if(finding.culprits, [&](ActorId id) {
          return snapshot_.actors[id].kind == ActorKind::kThread;
        }));
    const std::optional<ResourceId> executor = SoleExecutor(finding);
    if (executor) finding.particulars.subjects = {*executor};
    const Wakers* wakers = graph_.PresumedWakers(finding.culprits.front());
    if (wakers != nullptr && finding.culprits.size() == 1 && wakers->any_of == finding.culprits) {
      SetRule(finding, Rule::kWaitForOwnSignal);
      finding.particulars.subjects = {snapshot_.actors[finding.culprits.front()].waits[0].resource};
    } else if (const std::optional<ResourceId> pool = PoolWithBacklog(finding)) {
      SetRule(finding, Rule::kBlockedPool);
      finding.particulars.subjects = {*pool};
    } else if (executor && threads > 1) {
      SetRule(finding, Rule::kStarvedPool);
      finding.particulars.pool_size = threads;
    } else if (executor && HasBeenLeft(*executor)) {
      SetRule(finding, Rule::kExecutorLeftByItsWaiter);
    } else {
      SetRule(finding, RuleOfCycle(snapshot_, finding));
    }
    return finding;
  }

  void ExplainCulprit(ActorId actor, std::vector<Fact>& facts) const {
    const auto is_member = [&](const Hold& hold) {
      return members_.contains(WaitGraph::NodeOf(hold.actor));
    };
    const std::vector<Wait>& waits = snapshot_.actors[actor].waits;
    const size_t size_before = facts.size();
    for (const Wait& wait : waits) {
      if (LeadsIntoKnot(actor, wait)) ExplainWait(snapshot_, actor, wait, is_member, facts);
    }
    const Wakers* wakers = graph_.PresumedWakers(actor);
    if (facts.size() != size_before || wakers == nullptr) return;
    ExplainWait(snapshot_, actor, waits.front(), is_member, facts);
    const size_t listed = std::min(wakers->any_of.size(), kMaxHoldersListed);
    for (const ActorId waker : std::span(wakers->any_of).first(listed)) {
      facts.push_back(
          {Relation::kMayWake, waker, waits.front().resource, {}, Confidence::kInferred});
    }
  }

  bool LeadsIntoKnot(ActorId actor, const Wait& wait) const {
    return graph_.Binds(snapshot_.actors[actor], wait) && members_.contains(graph_.NodeOf(wait));
  }

  // Depth first, so that each actor is followed by one that it waits for.
  std::vector<ActorId> ActorsAlongCycle() const {
    std::vector<ActorId> actors;
    absl::flat_hash_set<uint32_t> unvisited = members_;
    std::vector<uint32_t> pending{knot_.members.front()};
    while (!pending.empty()) {
      const uint32_t node = pending.back();
      pending.pop_back();
      if (unvisited.erase(node) == 0) continue;
      const std::optional<ActorId> actor = graph_.ActorAt(node);
      if (actor && snapshot_.actors[*actor].kind != ActorKind::kProcess) actors.push_back(*actor);
      const std::vector<uint32_t>& successors = graph_.graph().nodes[node].successors;
      pending.insert(pending.end(), successors.rbegin(), successors.rend());
    }
    return actors;
  }

  // The executor, if the culprits wait for nothing but it and work that it must run.
  std::optional<ResourceId> SoleExecutor(const Finding& finding) const {
    std::optional<ResourceId> executor;
    for (const Fact& fact : finding.facts) {
      if (!fact.resource) return std::nullopt;
      const ResourceKind kind = snapshot_.resources[*fact.resource].kind;
      const bool is_queued_work =
          IsWork(kind) && (OpensParagraph(fact.relation) ||
                           snapshot_.actors[fact.actor].kind != ActorKind::kThread);
      if (is_queued_work) continue;
      if (kind != ResourceKind::kExecutor || executor.value_or(*fact.resource) != fact.resource) {
        return std::nullopt;
      }
      executor = fact.resource;
    }
    return executor;
  }

  std::optional<ResourceId> PoolWithBacklog(const Finding& finding) const {
    const auto fact = std::ranges::find_if(finding.facts, [&](const Fact& it) {
      return it.resource && snapshot_.resources[*it.resource].backlog > 0U;
    });
    return fact != finding.facts.end() ? fact->resource : std::nullopt;
  }

  // A thread that has left a loop is only presumed to serve it.
  bool HasBeenLeft(ResourceId executor) const {
    return std::ranges::all_of(snapshot_.resources[executor].holds, [](const Hold& hold) {
      return hold.confidence == Confidence::kInferred;
    });
  }

  void ListBlocked(Finding& finding) const {
    absl::flat_hash_set<uint32_t> stuck = members_;
    stuck.insert(knot_.behind.begin(), knot_.behind.end());
    const absl::flat_hash_set<ActorId> culprits(finding.culprits.begin(), finding.culprits.end());
    for (const uint32_t node : knot_.behind) {
      const std::optional<ActorId> actor = graph_.ActorAt(node);
      if (!actor || culprits.contains(*actor)) continue;
      const Actor& blocked = snapshot_.actors[*actor];
      auto wait = std::ranges::find_if(
          blocked.waits, [&](const Wait& each) { return stuck.contains(graph_.NodeOf(each)); });
      if (wait == blocked.waits.end() && graph_.PresumedWakers(*actor) != nullptr)
        wait = blocked.waits.begin();
      if (blocked.kind != ActorKind::kProcess && wait != blocked.waits.end()) {
        finding.blocked.push_back(WaitFact(snapshot_, *actor, *wait));
      }
    }
  }

  const Snapshot& snapshot_;
  const WaitGraph& graph_;
  const Knot& knot_;
  Confidence confidence_;
  absl::flat_hash_set<uint32_t> members_;
};

}  // namespace

std::vector<Finding> FindStuck(const Snapshot& snapshot) {
  // Proven knots are among these, so most snapshots need only this pass.
  const WaitGraph trusting(snapshot, Confidence::kInferred);
  const std::vector<Knot> suspected = FindKnots(trusting.graph());
  if (std::ranges::all_of(suspected, [](const Knot& knot) {
        return knot.members.size() == 1 && knot.behind.empty();
      })) {
    return {};
  }

  std::vector<Finding> findings;
  const std::vector<uint32_t> held_locks = CountHeldLocks(snapshot);
  const WaitGraph strict(snapshot, Confidence::kProven);
  std::vector<bool> is_explained(trusting.graph().nodes.size());
  for (Knot& knot : FindKnots(strict.graph())) {
    // Who else is stuck behind a proven knot may be inferred without making it any less proven.
    const auto wider = std::ranges::lower_bound(suspected, knot.members, {}, &Knot::members);
    if (wider != suspected.end() && wider->members == knot.members && knot.members.size() > 1) {
      knot.behind = wider->behind;
    }
    if (auto finding =
            KnotExplainer(snapshot, strict, knot, Confidence::kProven).Explain(held_locks)) {
      findings.push_back(*std::move(finding));
      for (const uint32_t member : knot.members) is_explained[member] = true;
    }
  }
  for (const Knot& knot : suspected) {
    if (std::ranges::any_of(knot.members, [&](uint32_t node) { return is_explained[node]; }))
      continue;
    if (auto finding =
            KnotExplainer(snapshot, trusting, knot, Confidence::kInferred).Explain(held_locks)) {
      findings.push_back(*std::move(finding));
    }
  }
  return findings;
}

void DropIdleLookalikes(const Snapshot& snapshot, std::vector<Finding>& findings) {
  // A queue behind a lock is never idle.
  std::erase_if(findings, [&](const Finding& each) {
    const bool has_lock = std::ranges::any_of(each.facts, [&](const Fact& fact) {
      return fact.resource && IsLock(snapshot.resources[*fact.resource].kind);
    });
    return each.particulars.is_tentative && !has_lock && !IsHopeless(snapshot, each);
  });
}

bool IsHopeless(const Snapshot& snapshot, const Finding& finding) {
  if (finding.confidence == Confidence::kProven) return true;
  const std::vector<bool> is_frozen = FindFrozenProcesses(snapshot);
  return std::ranges::all_of(finding.culprits, [&](ActorId culprit) {
    const Actor& actor = snapshot.actors[culprit];
    return actor.kind == ActorKind::kSession || is_frozen[Index(actor.process)];
  });
}

}  // namespace waitgraph
