// The words that a rule's id and a blind spot's kind lead to.
#include "libwaitgraph/report/wording.h"

#include <set>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/json.h"
#include "tests/support/harness.h"
#include "tests/unit/analysis/examples.h"

namespace waitgraph::test {
namespace {

Finding Worded(Report report) {
  AddWording(report);
  return report.findings.at(0);
}

Finding Worded(Rule rule) { return Worded(AnalyzeExample(rule)); }

TEST(Wording, EachRuleHasASummaryWithNoBlanksAndAdvice) {
  for (const RuleRow& row : kRules) {
    if (row.kind == FindingKind::kLockMisuse || row.kind == FindingKind::kCrash) continue;
    const Finding finding = Worded(row.rule);
    EXPECT_THAT(finding.summary, HasSubstr(" in shop (pid 100)"));
    EXPECT_THAT(finding.summary, Not(testing::ContainsRegex("[{}]|  | ,|an executor| 0 ")));
    EXPECT_EQ(finding.advice.ends_with('.'), row.rule != Rule::kRuledOutOrder) << finding.summary;
  }
}

TEST(Wording, SummariesNameTheParticulars) {
  const std::pair<Rule, std::string> starts[] = {
      {Rule::kLockCycle, "deadlock between 2 threads in"},
      {Rule::kRelock, "deadlock of a thread with itself in"},
      {Rule::kConditionWaitUnderLock, "suspected deadlock between"},
      {Rule::kStarvedPool, "pool starvation: all 2 threads of executor r0 wait"},
      {Rule::kHolderExited, "abandoned lock: the holder of mutex r0 is gone"},
      {Rule::kTimedOut, "stall in shop (pid 100) after 2.5 s: \"t1\" (102), in t1(), is running"},
      {Rule::kSelfJoin, "self-join: \"worker\" (101) joined itself"},
      {Rule::kTaskPostedToStopped,
       "dead executor: a task of object \"cache\" was posted to executor disk"},
      {Rule::kMutualCalls, "executor cycle: executor ui and executor disk call each other"},
      {Rule::kCallAgainstLayers,
       "executor cycle: executor disk in layer 1 calls executor ui in layer 2"},
      {Rule::kStepTooEarly,
       R"(lifecycle: step "first" started before step "second" had completed)"},
      {Rule::kRuledOutOrder,
       "a cycle of rwlock r0 and rwlock r1 in shop (pid 100), because a common outer"},
      {Rule::kOrderBetweenClasses,
       "lock order that can deadlock: named locks of classes account and order"},
      {Rule::kPastLease, "lease: named lock order:1 was released 1.5 s into its lease of 200 ms"}};
  for (const auto& [rule, start] : starts)
    EXPECT_THAT(Worded(rule).summary, testing::StartsWith(start));
}

TEST(Wording, AdviceFollowsTheRuleAndNotTheFacts) {
  Report report = AnalyzeExample(Rule::kInvertedOrder);
  report.findings[0].facts.resize(3);
  EXPECT_THAT(Worded(report).advice, HasSubstr("one order everywhere"));
  SetRule(report.findings[0], Rule::kRepeatedReadLock);
  report.findings[0].facts.clear();
  EXPECT_THAT(Worded(report).advice, HasSubstr("never take a read lock twice"));
  EXPECT_THAT(Worded(report).remarks, ElementsAre(HasSubstr("behind a queued writer")));
}

TEST(Wording, AStallSaysWhoIsBusy) {
  EXPECT_THAT(Worded(Rule::kTimedOut).remarks,
              ElementsAre(HasSubstr("Busy or polling: 1 of 2 threads")));
}

TEST(Wording, NamesTheFirstTimerAndWhyTheVictimWasChosen) {
  Scene scene = SceneOf(Rule::kDeclaredLockCycle);
  scene.actors.rows[1].kind = ActorKind::kTask;
  scene.actors.rows[1].waits[0].time_left_ms = 900;
  scene.resources.rows[0].holds[0].lease_left_ms = 400;
  const Finding finding = Worded(AnalyzeDump(scene));
  EXPECT_THAT(finding.remarks,
              ElementsAre(HasSubstr("The first is the lease of named lock r0, with 400 ms left.")));
  EXPECT_EQ(finding.victim.value().reason, "it is not a thread and it holds 1 known lock");
}

TEST(Wording, IsTheSameAfterIdsHaveMoved) {
  for (const RuleRow& row : kRules) {
    if (row.kind == FindingKind::kLockMisuse || row.kind == FindingKind::kCrash) continue;
    Report report{SceneOf(Rule::kGilCycle)};
    Append(report, AnalyzeExample(row.rule));
    EXPECT_EQ(Worded(report).summary, Worded(row.rule).summary);
  }
}

TEST(Wording, IsAddedOnceAndNeverToALoadedFinding) {
  Report report = AnalyzeExample(Rule::kSelfJoinByLastOwner);
  Report unworded = ParseJsonReport(RenderJson(report)).value();
  EXPECT_EQ(Worded(unworded).summary, "");
  AddWording(report);
  EXPECT_THAT(Worded(report).remarks, ElementsAre(HasSubstr("last shared_ptr")));
}

TEST(Wording, LeavesBracesInUsersNamesAlone) {
  Scene scene = SceneOf(Rule::kHolderExited);
  scene.resources.rows[0].name = "{place}{";
  EXPECT_THAT(Worded(AnalyzeDump(scene)).summary, HasSubstr("mutex {place}{ is gone"));
}

TEST(BlindSpots, EachKindHasANameAndASentenceOfItsOwn) {
  std::set<std::string_view> names;
  std::set<std::string> sentences;
  for (const auto& kind : NamesOf(BlindSpotKind())) {
    // Some kinds are only their detail.
    const std::string detail(kind.name.starts_with("saved-") ? kind.name : "refused");
    EXPECT_TRUE(names.insert(kind.name).second) << kind.name;
    EXPECT_TRUE(sentences.insert(DescribeBlindSpot({.kind = kind.value, .detail = detail})).second)
        << kind.name;
  }
}

TEST(BlindSpots, AreSavedAsSentencesAndSaidOnce) {
  const BlindSpot spot{
      .kind = BlindSpotKind::kTooManyOrders, .name = "shop", .pid = 7, .limit = 64 << 20};
  const std::string sentence =
      "shop (pid 7) has more lock orders than fit in 64 MiB, so some went unchecked; raise "
      "--order-memory";
  Report report;
  report.snapshot.blind_spots = {spot};
  Report loaded = ParseJsonReport(RenderJson(report)).value();
  EXPECT_THAT(
      loaded.snapshot.blind_spots,
      ElementsAre(BlindSpot{
          .kind = BlindSpotKind::kSavedSentence, .name = "too-many-orders", .detail = sentence}));
  Append(loaded, report);
  EXPECT_THAT(DescribeBlindSpots(loaded.snapshot), ElementsAre(sentence));
}

}  // namespace
}  // namespace waitgraph::test
