#include "libwaitgraph/analysis/hangs/holders.h"

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"

namespace waitgraph {
namespace {

std::optional<Rule> RuleOfStanding(Standing standing, ResourceKind lock) {
  switch (standing) {
    case Standing::kInterrupted:
      if (lock == ResourceKind::kAllocatorLock) return Rule::kHandlerReentersAllocator;
      return lock == ResourceKind::kLibcLock || lock == ResourceKind::kStreamLock
                 ? Rule::kHandlerReentersLibc
                 : Rule::kHandlerNeedsLock;
    case Standing::kYielded:
      return Rule::kYieldUnderLock;
    case Standing::kAmongFibers:
      return Rule::kRelockAmongFibers;
    case Standing::kReturned:
    case Standing::kLeftBehind:
      return Rule::kRelockAfterReturn;
    case Standing::kOutOfSight:
      break;
  }
  return std::nullopt;
}

// Any such thread may have the lock, and be about to release it.
bool HasThreadAtWork(const Snapshot& snapshot, ProcessId process) {
  return std::ranges::any_of(snapshot.actors.rows, [&](const Actor& actor) {
    const bool is_at_work = actor.activity == Activity::kRunning ||
                            actor.activity == Activity::kUninterruptible ||
                            actor.activity == Activity::kStopped;
    return actor.process == process && is_at_work && !actor.is_looping;
  });
}

std::optional<Rule> StallRuleOf(const Snapshot& snapshot, const Actor& waiter, const Wait& wait) {
  if (!waiter.is_settled || wait.patience != Patience::kForever) return std::nullopt;
  const std::vector<Hold>& holds = snapshot.resources[wait.resource].holds;
  if (std::ranges::count(holds, std::optional(Standing::kOutOfSight), &Hold::standing) > 0)
    return Rule::kIdleHolder;
  if (SpinsOnLock(waiter) && holds.empty() && !HasThreadAtWork(snapshot, waiter.process))
    return Rule::kEndlessSpin;
  return std::nullopt;
}

}  // namespace

std::optional<Rule> RuleOfStandings(const Snapshot& snapshot, const Finding& deadlock) {
  HoldIndex holds(snapshot);
  for (const Fact& fact : deadlock.facts) {
    if (!fact.resource || (fact.relation != Relation::kHolds && fact.relation != Relation::kReads))
      continue;
    const Resource& lock = snapshot.resources[*fact.resource];
    for (const Hold* hold : holds.Of(fact.actor, *fact.resource)) {
      if (!hold->standing) continue;
      if (const std::optional<Rule> rule = RuleOfStanding(*hold->standing, lock.kind)) return rule;
    }
  }
  return std::nullopt;
}

void ExplainIdleHolder(const Snapshot& snapshot, ResourceId lock, Finding& finding) {
  for (const Hold& hold : snapshot.resources[lock].holds) {
    if (!IsLeftBehind(hold) || finding.confidence == Confidence::kProven) continue;
    SetRule(finding, Rule::kHolderReturned);
    const Actor& holder = snapshot.actors[hold.actor];
    finding.facts.push_back(holder.waits.empty()
                                ? Fact{Relation::kIs, hold.actor, {}, holder.stack}
                                : WaitFact(snapshot, hold.actor, holder.waits.front()));
  }
}

std::optional<HolderStall> FindHolderStall(const Snapshot& snapshot) {
  for (const ActorId id : snapshot.actors.ids()) {
    for (const Wait& wait : snapshot.actors[id].waits) {
      if (const std::optional<Rule> rule = StallRuleOf(snapshot, snapshot.actors[id], wait))
        return HolderStall{*rule, id, wait.resource};
    }
  }
  return std::nullopt;
}

}  // namespace waitgraph
