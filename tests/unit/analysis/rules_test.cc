// Each rule on its example, and what must not break it.
#include <gmock/gmock.h>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/services/excerpts.h"
#include "tests/unit/analysis/examples.h"

namespace waitgraph::test {
namespace {

size_t CountInHistory(const Snapshot& snapshot) { return FindInHistory(snapshot).size(); }

TEST(Rules, EachIsFoundAloneInItsExampleAndInNoWords) {
  for (const RuleRow& row : kRules) {
    if (row.kind == FindingKind::kLockMisuse) continue;  // See misuses_test.cc.
    SCOPED_TRACE(testing::Message() << "row " << &row - kRules.data() << ", " << NameOf(row.kind));
    const Report report = AnalyzeExample(row.rule);
    ASSERT_EQ(report.findings.size(), 1U);
    const Finding& finding = report.findings[0];
    EXPECT_EQ(finding.rule, row.rule);
    EXPECT_EQ(std::tie(finding.kind, finding.severity, finding.rule_name),
              std::tie(row.kind, row.severity, row.name));
    EXPECT_EQ(finding.summary + finding.advice, "");
    EXPECT_THAT(finding.remarks, testing::IsEmpty());
  }
}

TEST(Rules, HazardsUnderALockNeedALock) {
  for (const Rule rule :
       {Rule::kCallUnderLock, Rule::kRemoteCallUnderLock, Rule::kSuspendedUnderLock,
        Rule::kUnexpectedLocks, Rule::kJoinUnderLock, Rule::kPastLease}) {
    Scene scene = SceneOf(rule);
    scene.incidents[0].held.clear();
    EXPECT_EQ(CountInHistory(scene), 0U);
  }
}

TEST(Rules, InferredCallsFromOneStackAreNoExecutorCycle) {
  Scene scene = SceneOf(Rule::kMutualCalls);
  scene.incidents[0].confidence = Confidence::kInferred;
  scene.incidents[1].stack = scene.incidents[0].stack;
  EXPECT_EQ(FindInHistory(scene).at(0).confidence, Confidence::kInferred);
  scene.incidents[1].confidence = Confidence::kInferred;
  EXPECT_EQ(CountInHistory(scene), 0U);
}

TEST(Rules, NamedOrdersAreExcusedByAGateOrByReaders) {
  Scene gated = SceneOf(Rule::kOrderBetweenClasses);
  const ResourceId gate = gated.NamedLock("ledger");
  gated.resources[gate].name = "ledger";
  for (Incident& taking : gated.incidents) taking.held.push_back(gated.Held(gate));
  EXPECT_EQ(CountInHistory(gated), 0U);

  Scene readers = SceneOf(Rule::kOrderBetweenClasses);
  for (Incident& taking : readers.incidents) taking.is_shared = taking.held[0].is_shared = true;
  EXPECT_EQ(CountInHistory(readers), 0U);
}

TEST(Rules, LocksOfOneClassConflictOnlyIfTheSameTwoAreInverted) {
  Scene scene = SceneOf(Rule::kOrderWithinClass);
  scene.incidents[1].traces[0].pair = Address{0x61};
  EXPECT_EQ(CountInHistory(scene), 0U);
}

TEST(Rules, ACalleeIsLateOnlyPastADeadline) {
  for (const uint64_t deadline_ms : {0U, 1500U}) {
    Scene scene = SceneOf(Rule::kPastDeadline);
    scene.incidents[0].traces[0].ms = deadline_ms;
    EXPECT_EQ(CountInHistory(scene), 0U);
  }
}

TEST(Rules, ACycleOfSessionsIsLeftToTheDatabase) {
  Scene scene = SceneOf(Rule::kLockCycle);
  for (Actor& actor : scene.actors.rows) actor.kind = ActorKind::kSession;
  EXPECT_EQ(FindStuck(scene).size(), 0U);
}

TEST(Victim, IsNoThreadThenHoldsLeastThenHasWaitedLeast) {
  Scene scene;
  scene.Ring({ResourceKind::kMutex, ResourceKind::kMutex, ResourceKind::kMutex});
  const auto victim = [&] { return FindStuck(scene).at(0).victim.value().name; };
  for (uint32_t i = 0; i < 3; ++i) scene.actors[ActorId{i}].waited_ms = 900 - i;
  EXPECT_EQ(victim(), "t2");
  scene.Holds(ActorId{2}, scene.Thing(ResourceKind::kMutex, "extra"));
  EXPECT_EQ(victim(), "t1");
  scene.actors[ActorId{2}].kind = ActorKind::kTask;
  EXPECT_EQ(victim(), "t2");
}

TEST(Excerpts, KeepOnlyWhatAnotherHostMayNeed) {
  Scene waits = SceneOf(Rule::kRelock);
  waits.Ring({ResourceKind::kNamedLock, ResourceKind::kMutex});
  KeepOnlyGlobalWaits(waits);
  EXPECT_EQ(waits.actors.size(), 2U);
  ASSERT_EQ(FindStuck(waits).size(), 1U);
  EXPECT_EQ(FindStuck(waits)[0].rule, Rule::kDeclaredLockCycle);

  Scene past = SceneOf(Rule::kPastDeadline);
  past.Happened(IncidentKind::kSelfJoin);
  KeepOnlyExchanges(past);
  EXPECT_EQ(past.actors.size(), 2U);
  ASSERT_EQ(CountInHistory(past), 1U);
  EXPECT_EQ(FindInHistory(past)[0].rule, Rule::kPastDeadline);
}

}  // namespace
}  // namespace waitgraph::test
