#include "libwaitgraph/analysis/incidents/misuses.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/identity.h"
#include "libwaitgraph/report/wording.h"
#include "tests/unit/analysis/scene.h"

namespace waitgraph::test {
namespace {

// By a thread that holds the scene's first resource.
Incident& AddMisuse(Scene& scene, IncidentKind kind) {
  if (scene.resources.rows.empty()) scene.Thing(ResourceKind::kMutex, "mu");
  Incident& misuse = scene.Happened(kind);
  misuse.target = ResourceId{0};
  misuse.other = misuse.actor;
  misuse.held.assign(kind == IncidentKind::kTwoMutexes ? 2 : 1, scene.Held(ResourceId{0}));
  return misuse;
}

std::optional<Rule> RuleOfFirstMisuse(const Scene& scene) {
  const std::optional<Finding> finding = ExplainMisuse(scene, scene.incidents.front());
  return finding ? finding->rule : std::nullopt;
}

TEST(Misuses, EachKindHasItsOwnRuleAndWords) {
  std::set<std::string> names;
  for (const IncidentKindRow& row : kIncidentKinds) {
    if (!IsLockMisuse(row.value)) continue;
    Scene scene;
    AddMisuse(scene, row.value);
    Report report = AnalyzeDump(scene);
    AddWording(report);
    const Finding& finding = report.findings.at(0);
    EXPECT_TRUE(names.insert(finding.rule_name).second) << row.name;
    EXPECT_EQ(finding.severity,
              row.value == IncidentKind::kRelock ? Severity::kError : Severity::kHint);
    EXPECT_THAT(finding.summary, testing::ContainsRegex("mutex mu.* in shop"));
    EXPECT_THAT(finding.advice, testing::EndsWith("."));
  }
  EXPECT_EQ(names.size(), 11U);
}

TEST(Misuses, ACheckedRelockIsAnErrorOnlyIfACalleeIgnoredIt) {
  Scene scene;
  AddMisuse(scene, IncidentKind::kCheckedRelock);
  EXPECT_EQ(RuleOfFirstMisuse(scene), Rule::kHandledRelock);
  AddMisuse(scene, IncidentKind::kStrayUnlock);
  EXPECT_EQ(RuleOfFirstMisuse(scene), Rule::kRefusedRelock);
  scene.incidents[0].stack = scene.At("Takemu", 11);
  EXPECT_EQ(RuleOfFirstMisuse(scene), Rule::kHandledRelock);
}

TEST(Misuses, DestroyingAHeldLockIsExcusedDuringExit) {
  Scene scene;
  const StackId stack = *AddMisuse(scene, IncidentKind::kDestroyedInUse).stack;
  scene.stacks[stack].frames.push_back({.function = "exit"});
  EXPECT_EQ(RuleOfFirstMisuse(scene), std::nullopt);
}

TEST(Misuses, AHeldLockThatIsDestroyedAndFreedIsOneBug) {
  Scene scene;
  AddMisuse(scene, IncidentKind::kFreedInUse).stack.reset();
  EXPECT_EQ(RuleOfFirstMisuse(scene), Rule::kFreedInUse);
  AddMisuse(scene, IncidentKind::kDestroyedInUse);
  EXPECT_EQ(RuleOfFirstMisuse(scene), std::nullopt);
}

TEST(Misuses, AreNamedByAHangOnThatLockAndLeaveItsFingerprintAlone) {
  Scene scene;
  scene.Ring({ResourceKind::kMutex, ResourceKind::kMutex});
  const std::string fingerprint = FingerprintOf(scene, AnalyzeDump(scene).findings.at(0));
  const Incident& unlock = AddMisuse(scene, IncidentKind::kStrayUnlock);
  const Finding hang = AnalyzeDump(scene).findings.at(0);
  EXPECT_THAT(hang.facts, testing::Contains(Fact{Relation::kUnlockedUnheld, unlock.actor,
                                                 unlock.target, unlock.stack}));
  EXPECT_EQ(FingerprintOf(scene, hang), fingerprint);
}

}  // namespace
}  // namespace waitgraph::test
