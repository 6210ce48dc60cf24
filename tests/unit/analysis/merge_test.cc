// Fingerprints, and what becomes of findings when they meet, whether new or loaded.
#include "libwaitgraph/analysis/merge.h"

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/merge_saved.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/wording.h"
#include "tests/support/harness.h"
#include "tests/unit/analysis/examples.h"

namespace waitgraph::test {
namespace {

Report Reloaded(Report report) {
  AddWording(report);
  return ParseJsonReport(RenderJson(report)).value();
}

Report Merged(std::vector<Report> reports) {
  Report merged = MergeSaved(std::move(reports));
  Consolidate(merged);
  return merged;
}

Words FingerprintsIn(const Report& report) {
  Words fingerprints;
  for (const Finding& finding : report.findings)
    fingerprints.push_back(FingerprintOf(report.snapshot, finding));
  return fingerprints;
}

// Users' baselines hold these. Never change one.
TEST(Fingerprints, OfEachRuleAreAsReleased) {
  for (const Example& example : Examples()) {
    const Report report = AnalyzeExample(example.rule);
    EXPECT_EQ(report.findings.at(0).fingerprint, example.fingerprint);
    EXPECT_THAT(FingerprintsIn(Reloaded(report)), ElementsAre(example.fingerprint));
  }
}

TEST(Fingerprints, OfTheSamplesAreAsReleased) {
  const std::pair<std::string, Words> samples[] = {
      {"report-v1.json", {"a3c22c0cdd9a89fc"}},
      {"report-v1-annotated.json", {"348373c5a8732db7", "f85de8088cdb98ff", "d81de441419e47a7"}}};
  for (const auto& [name, fingerprints] : samples) {
    const Report saved = ParseJsonReport(Contents(SOURCE_DIR "/tests/samples/" + name)).value();
    EXPECT_EQ(FingerprintsIn(saved), fingerprints);
    EXPECT_EQ(FingerprintsIn(AnalyzeDump(saved.snapshot)), fingerprints);
  }
}

TEST(Fingerprints, SurviveMovedLinesThoughThoseAreAnotherFinding) {
  Scene moved = SceneOf(Rule::kLockCycle);
  for (Stack& stack : moved.stacks.rows) stack.frames[1].line += 3;
  const Report both = Merged({AnalyzeExample(Rule::kLockCycle), AnalyzeDump(moved)});
  ASSERT_EQ(both.findings.size(), 2U);
  EXPECT_EQ(both.findings[0].fingerprint, both.findings[1].fingerprint);
}

TEST(Merging, CountsANewFindingAndALoadedOneAsOne) {
  for (const Example& example : Examples()) {
    Report report = Reloaded(AnalyzeExample(example.rule));
    const std::string summary = report.findings.at(0).summary;
    Append(report, AnalyzeExample(example.rule));
    Consolidate(report);
    const std::vector<Finding>& left = report.hints.empty() ? report.findings : report.hints;
    ASSERT_EQ(report.findings.size() + report.hints.size(), 1U) << summary;
    EXPECT_EQ(left[0].count, 2U);
    EXPECT_EQ(left[0].summary, summary);
  }
}

TEST(Merging, ALoadedFindingHasTheTraitsOfItsRule) {
  for (const RuleRow& row : kRules) {
    if (row.kind == FindingKind::kLockMisuse) continue;
    const Finding loaded = Reloaded(AnalyzeExample(row.rule)).findings.at(0);
    EXPECT_EQ(RuleTraitsOf(loaded), row.traits) << loaded.summary;
  }
}

// The kinds that are left when the two meet, which must not depend on whether they were loaded.
Words KindsLeftOf(const Snapshot& one, const Snapshot& other) {
  const auto kinds_in = [](const Report& report) {
    Words kinds;
    for (const Finding& finding : report.findings) kinds.emplace_back(KindNameOf(finding));
    return kinds;
  };
  Words kinds = kinds_in(Merged({AnalyzeDump(one), AnalyzeDump(other)}));
  EXPECT_EQ(kinds_in(Merged({Reloaded(AnalyzeDump(one)), Reloaded(AnalyzeDump(other))})), kinds);
  return kinds;
}

TEST(Merging, DropsOnlyWhatAHangHasMadeTrueAndPutsErrorsFirst) {
  EXPECT_THAT(KindsLeftOf(SceneOf(Rule::kInvertedOrder), SceneOf(Rule::kLockCycle)),
              ElementsAre("deadlock"));
  EXPECT_THAT(KindsLeftOf(SceneOf(Rule::kMutualCalls), SceneOf(Rule::kRelock)),
              ElementsAre("deadlock", "executor-cycle"));
  EXPECT_THAT(KindsLeftOf(SceneOf(Rule::kStepCycle), SceneOf(Rule::kStepWaitCycle)),
              ElementsAre("deadlock"));
  EXPECT_THAT(KindsLeftOf(SceneOf(Rule::kStepTooEarly), SceneOf(Rule::kStepWaitCycle)),
              ElementsAre("lifecycle", "deadlock"));
}

TEST(Merging, APostToADeadExecutorGivesWayToAWaitForIt) {
  Scene elsewhere = SceneOf(Rule::kUnservedExecutor);
  EXPECT_THAT(KindsLeftOf(SceneOf(Rule::kPostToStopped), elsewhere), ElementsAre("dead-executor"));
  elsewhere.resources.rows[0].address = Address{0x9000};
  EXPECT_THAT(KindsLeftOf(SceneOf(Rule::kPostToStopped), elsewhere),
              ElementsAre("dead-executor", "dead-executor"));
}

TEST(Merging, ACycleBetweenFilesIsOnlySuspected) {
  std::vector<Report> halves;
  for (const uint32_t side : {0U, 1U}) {
    Scene scene;
    scene.processes.rows[0].pid += static_cast<int32_t>(side);
    const ActorId thread = scene.Thread("t" + std::to_string(side));
    scene.NamedLock("order");
    scene.NamedLock("account");
    scene.Holds(thread, ResourceId{side});
    scene.Waits(thread, ResourceId{1 - side});
    halves.push_back(Reloaded(AnalyzeDump(scene)));
  }
  Report merged = Merged(halves);
  AddWording(merged);
  ASSERT_EQ(merged.findings.size(), 1U);
  EXPECT_EQ(merged.findings[0].confidence, Confidence::kInferred);
  EXPECT_EQ(merged.findings[0].summary,
            "suspected deadlock between 2 threads in shop (pid 100) and shop (pid 101)");
  EXPECT_THAT(merged.findings[0].remarks, ElementsAre(HasSubstr("joins saved files")));
}

}  // namespace
}  // namespace waitgraph::test
