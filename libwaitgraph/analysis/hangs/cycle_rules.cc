#include "libwaitgraph/analysis/hangs/cycle_rules.h"

#include <algorithm>
#include <optional>
#include <set>

#include "libwaitgraph/analysis/hangs/holders.h"

namespace waitgraph {
namespace {

class WaitCycle {
 public:
  WaitCycle(const Snapshot& snapshot, const Finding& deadlock)
      : snapshot_(snapshot), deadlock_(deadlock) {}

  bool Has(Relation relation) const {
    return std::ranges::any_of(deadlock_.facts,
                               [&](const Fact& fact) { return fact.relation == relation; });
  }
  bool Has(ResourceKind kind) const {
    return HasResource([kind](ResourceKind each) { return each == kind; });
  }
  bool HasLock() const { return HasResource(IsLock); }
  bool HasInitialiser() const { return HasResource(RunsOnce); }
  bool HasOneCulprit() const { return deadlock_.culprits.size() == 1; }
  bool HasOneResource() const {
    std::set<ResourceId> resources;
    for (const Fact& fact : deadlock_.facts) {
      if (fact.resource) resources.insert(*fact.resource);
    }
    return resources.size() == 1;
  }

 private:
  bool HasResource(auto matches) const {
    return std::ranges::any_of(deadlock_.facts, [&](const Fact& fact) {
      return fact.resource && matches(snapshot_.resources[*fact.resource].kind);
    });
  }

  const Snapshot& snapshot_;
  const Finding& deadlock_;
};

std::optional<Rule> RuleOfDeclaredWaits(const WaitCycle& cycle) {
  const bool has_executor = cycle.Has(ResourceKind::kExecutor);
  if (cycle.Has(ResourceKind::kRemoteCall)) return Rule::kRemoteCallCycle;
  if (cycle.Has(ResourceKind::kSessionClient)) return Rule::kSessionCycle;
  if (cycle.Has(ResourceKind::kTask))
    return has_executor ? Rule::kTaskNeedsBlockedThread : Rule::kTaskWaitCycle;
  if (!cycle.HasOneCulprit() &&
      (cycle.Has(ResourceKind::kNamedLock) || cycle.Has(ResourceKind::kAsyncLock))) {
    return Rule::kDeclaredLockCycle;
  }
  if (cycle.Has(ResourceKind::kDrain)) return Rule::kDrainCycle;
  if (cycle.Has(ResourceKind::kStep))
    return has_executor ? Rule::kStepNeedsBlockedLoop : Rule::kStepWaitCycle;
  return std::nullopt;
}

Rule RuleOfOneCulprit(const WaitCycle& cycle) {
  if (cycle.Has(ResourceKind::kExecutor) || cycle.Has(ResourceKind::kDispatchQueue))
    return Rule::kWaitForOwnExecutor;
  if (cycle.HasInitialiser()) return Rule::kRecursiveInitialiser;
  if (cycle.Has(ResourceKind::kPythonLock)) return Rule::kPythonRelock;
  return cycle.Has(Relation::kReads) ? Rule::kReadLockUpgrade : Rule::kRelock;
}

Rule RuleOfSeveralCulprits(const WaitCycle& cycle) {
  if (cycle.Has(ResourceKind::kGil)) return Rule::kGilCycle;
  if (cycle.Has(ResourceKind::kLoaderLock)) return Rule::kLoaderLockCycle;
  if (cycle.Has(ResourceKind::kCondvarWaiters)) return Rule::kCondvarDestroyedInUse;
  if (cycle.Has(Relation::kMayWake) && !cycle.Has(ResourceKind::kCondvar))
    return Rule::kWaitUnderLock;
  if (cycle.Has(Relation::kMayWake) || cycle.Has(Relation::kRelocks))
    return Rule::kConditionWaitUnderLock;
  if (cycle.Has(ResourceKind::kExecutor))
    return cycle.HasLock() ? Rule::kExecutorAndLockCycle : Rule::kExecutorWaitCycle;
  if (cycle.Has(ResourceKind::kThreadExit) || cycle.Has(ResourceKind::kProcessExit)) {
    return cycle.HasLock() ? Rule::kJoinAndLockCycle : Rule::kJoinCycle;
  }
  if (cycle.Has(Relation::kQueued)) return Rule::kReaderBehindWriter;
  if (cycle.Has(Relation::kReads) && cycle.HasOneResource()) return Rule::kReadLockUpgrade;
  if (cycle.HasInitialiser()) return Rule::kInitialiserCycle;
  return cycle.Has(ResourceKind::kFileLock) ? Rule::kFileLockCycle : Rule::kLockCycle;
}

}  // namespace

// A cycle may pass through many things. The one that is least like a plain lock says most of its
// cause.
Rule RuleOfCycle(const Snapshot& snapshot, const Finding& deadlock) {
  const WaitCycle cycle(snapshot, deadlock);
  if (const std::optional<Rule> rule = RuleOfStandings(snapshot, deadlock)) return *rule;
  if (const std::optional<Rule> rule = RuleOfDeclaredWaits(cycle)) return *rule;
  if (cycle.Has(ResourceKind::kLibraryCall)) return Rule::kLibraryCallCycle;
  if (cycle.Has(ResourceKind::kPipeRoom) || cycle.Has(ResourceKind::kSocketRoom))
    return Rule::kFullChannelCycle;
  if (cycle.Has(ResourceKind::kPipeData) || cycle.Has(ResourceKind::kSocketData))
    return Rule::kEmptyChannelCycle;
  return cycle.HasOneCulprit() ? RuleOfOneCulprit(cycle) : RuleOfSeveralCulprits(cycle);
}

}  // namespace waitgraph
