// The analysis against a slow, obviously right reference, and on small hand-made graphs.
#include "libwaitgraph/analysis/hangs/stuck.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "libwaitgraph/analysis/hangs/stalls.h"

namespace waitgraph {
namespace {

using Actors = std::set<ActorId>;

ActorId AddThread(Snapshot& snapshot, Activity activity = Activity::kBlocked) {
  if (snapshot.processes.size() == 0) snapshot.processes.Add({.pid = 1});
  return snapshot.actors.Add({.activity = activity, .is_settled = true});
}

ResourceId AddMutex(Snapshot& snapshot, ActorId holder) {
  return snapshot.resources.Add({.need = Need::kAll, .holds = {{holder}}});
}

ResourceId AddPool(Snapshot& snapshot, const std::vector<ActorId>& threads) {
  Resource pool{.kind = ResourceKind::kExecutor, .need = Need::kAny};
  for (const ActorId thread : threads) pool.holds.push_back({thread, HoldMode::kServes});
  return snapshot.resources.Add(pool);
}

Snapshot RandomSnapshot(std::mt19937& random) {
  const auto below = [&](size_t limit) { return static_cast<uint32_t>(random() % limit); };
  Snapshot snapshot;
  const size_t threads = 1 + below(8);
  for (size_t i = 0; i < threads; ++i)
    AddThread(snapshot, below(12) == 0 ? Activity::kExited : Activity::kTimer);
  for (size_t i = 1 + below(6); i > 0; --i) {
    const bool is_pool = below(3) == 0;
    Resource resource{.kind = is_pool ? ResourceKind::kExecutor : ResourceKind::kRwlock,
                      .need = below(10) == 0 ? Need::kUnknown
                              : is_pool      ? Need::kAny
                                             : Need::kAll};
    for (size_t holds = below(4); holds > 0; --holds) {
      resource.holds.push_back(
          {ActorId{below(threads)}, is_pool ? HoldMode::kServes : static_cast<HoldMode>(below(3))});
    }
    snapshot.resources.Add(resource);
  }
  for (Actor& actor : snapshot.actors.rows) {
    actor.is_settled = below(12) != 0;
    for (size_t waits = IsGone(actor) ? 0 : below(3); waits > 0; --waits) {
      actor.waits.push_back({.resource = ResourceId{below(snapshot.resources.size())},
                             .is_shared = below(3) == 0,
                             .patience = below(10) == 0 ? Patience::kTimed : Patience::kForever});
    }
  }
  return snapshot;
}

bool CanEnd(const Snapshot& snapshot, const Wait& wait, const Actors& stuck) {
  const Resource& resource = snapshot.resources[wait.resource];
  if (wait.patience == Patience::kTimed || resource.need == Need::kUnknown ||
      resource.holds.empty())
    return true;
  const auto goes_on = [&](const Hold& hold) {
    return !stuck.contains(hold.actor) && !IsGone(snapshot.actors[hold.actor]);
  };
  if (resource.need == Need::kAny) return std::ranges::any_of(resource.holds, goes_on);
  return std::ranges::all_of(resource.holds, [&](const Hold& hold) {
    return hold.mode == (wait.is_shared ? HoldMode::kShared : HoldMode::kQueued) || goes_on(hold);
  });
}

// Those of `stuck` that stay so when everyone else goes on.
Actors NaiveStuck(const Snapshot& snapshot, Actors stuck) {
  while (std::erase_if(stuck, [&](ActorId id) {
           const Actor& actor = snapshot.actors[id];
           return !actor.is_settled || std::ranges::all_of(actor.waits, [&](const Wait& wait) {
             return CanEnd(snapshot, wait, stuck);
           });
         }) > 0) {
  }
  return stuck;
}

TEST(Stuck, AgreesWithANaiveReferenceOnRandomGraphs) {
  int with_findings = 0;
  for (unsigned seed = 0; seed < 20'000; ++seed) {
    std::mt19937 random(seed);
    const Snapshot snapshot = RandomSnapshot(random);
    const std::vector<ActorId> all = snapshot.actors.ids();
    Actors reported;
    for (const Finding& finding : FindStuck(snapshot)) {
      const Actors culprits(finding.culprits.begin(), finding.culprits.end());
      // Culprits need nobody else in order to be stuck.
      ASSERT_EQ(NaiveStuck(snapshot, culprits), culprits) << "seed " << seed;
      reported.insert(culprits.begin(), culprits.end());
      for (const Fact& victim : finding.blocked) reported.insert(victim.actor);
    }
    ASSERT_EQ(reported, NaiveStuck(snapshot, {all.begin(), all.end()})) << "seed " << seed;
    with_findings += reported.empty() ? 0 : 1;
  }
  EXPECT_GT(with_findings, 4'000);
  EXPECT_LT(with_findings, 16'000);
}

TEST(Stuck, APoolThreadBehindAnotherDeadlockIsAVictim) {
  Snapshot snapshot;
  const ActorId caller = AddThread(snapshot);
  const ActorId relocker = AddThread(snapshot);
  snapshot.actors[caller].waits = {{AddPool(snapshot, {caller, relocker})}};
  snapshot.actors[relocker].waits = {{AddMutex(snapshot, relocker)}};
  const std::vector<Finding> findings = FindStuck(snapshot);
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].culprits, std::vector{relocker});
  EXPECT_EQ(findings[0].blocked.at(0).actor, caller);
}

TEST(Stuck, AnInferredEdgeIsHopelessOnlyWhenNothingCanRun) {
  Snapshot snapshot;
  const ActorId worker = AddThread(snapshot);
  snapshot.actors[worker].waits = {
      {.resource = AddPool(snapshot, {worker}), .confidence = Confidence::kInferred}};
  const Finding finding = FindStuck(snapshot).at(0);
  EXPECT_EQ(finding.confidence, Confidence::kInferred);
  EXPECT_TRUE(IsHopeless(snapshot, finding));
  AddThread(snapshot, Activity::kTimer);
  EXPECT_FALSE(IsHopeless(snapshot, finding));
}

TEST(Stuck, FindsACycleOf100000Threads) {
  constexpr uint32_t kThreads = 100'000;
  Snapshot snapshot;
  for (uint32_t i = 0; i < kThreads; ++i) {
    snapshot.actors[AddThread(snapshot)].waits = {
        {AddMutex(snapshot, ActorId{(i + 1) % kThreads})}};
  }
  EXPECT_EQ(FindStuck(snapshot).at(0).culprits.size(), kThreads);
}

TEST(Stall, NeedsAHolderThatWaitsWithNoTimeout) {
  Snapshot snapshot;
  const ActorId waiter = AddThread(snapshot);
  const ActorId holder = AddThread(snapshot, Activity::kTimer);
  snapshot.actors[waiter].waits = {{AddMutex(snapshot, holder)}};
  EXPECT_FALSE(FindStall(snapshot).has_value());
  snapshot.actors[holder].activity = Activity::kInput;
  EXPECT_EQ(FindStall(snapshot).value().culprits, (std::vector{holder, waiter}));
}

}  // namespace
}  // namespace waitgraph
