// Reports with values that this release does not know.
#include <absl/strings/str_replace.h>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/merge_saved.h"
#include "libwaitgraph/diagnose/cluster.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/formats.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/wording.h"
#include "tests/support/harness.h"
#include "tests/unit/analysis/examples.h"

namespace waitgraph::test {
namespace {

// The report, as if its first `"field": "known"` had been saved with the value `later`.
std::string SavedWith(Report report, const std::string& field, const std::string& known,
                      const std::string& later = "novel") {
  AddWording(report);
  std::string json = RenderJson(report);
  const std::string key = "\"" + field + "\": \"";
  return json.replace(json.find(key + known + "\"") + key.size(), known.size(), later);
}

Report LoadedWith(const Report& report, const std::string& field, const std::string& known,
                  const std::string& later = "novel") {
  return ParseJsonReport(SavedWith(report, field, known, later)).value();
}

std::string Rendered(const Report& report, std::string_view format) {
  return FormatNamed(format).value().Render(report, {.source_root = "/src"}).value();
}

// It has a field of every enum.
Report Everything() {
  Scene scene = SceneOf(Rule::kRuledOutOrder);
  scene.Ring({ResourceKind::kMutex, ResourceKind::kMutex});
  scene.Happened(IncidentKind::kMisuse);
  scene.objects.Add({.phase = Phase::kClosing,
                     .timeline = {{Transition::kClosed}},
                     .steps = {{"flush"}},
                     .is_current = true,
                     .workers = {ActorId{2}}});
  return AnalyzeDump(scene);
}

TEST(LaterRelease, AnyUnknownValueGetsANoteAndIsSavedAgain) {
  const std::vector<Words> values = {
      {"findings", "kind", "deadlock"},     {"findings", "severity", "error"},
      {"findings", "confidence", "proven"}, {"steps", "relation", "holds"},
      {"victim", "kind", "thread"},         {"actors", "activity", "blocked"},
      {"waits", "patience", "forever"},     {"resources", "kind", "mutex"},
      {"resources", "need", "all"},         {"holds", "mode", "exclusive"},
      {"events", "kind", "misuse"},         {"order_cycles", "excuse", "gate"},
      {"objects", "phase", "closing"},      {"steps", "state", "ready"},
      {"timeline", "transition", "closed"}};
  for (const Words& value : values) {
    const std::string path = value[0] + "." + value[1];
    SCOPED_TRACE(path);
    const std::string saved = SavedWith(Everything(), value[1], value[2]);
    Report report = ParseJsonReport(saved).value();
    for (const char* format : {"text", "json", "sarif"}) {
      EXPECT_THAT(Rendered(report, format),
                  testing::ContainsRegex("novel.* in " + path + ".*use a newer release"));
    }
    EXPECT_THAT(Rendered(report, "dot"), HasSubstr("digraph"));
    EXPECT_EQ(DescribeBlindSpots(ParseJsonReport(RenderJson(report)).value().snapshot).size(), 1U);
    EXPECT_EQ(RenderJson(ParseJsonReport(RenderCompactJson(report)).value()), RenderJson(report));
    report.snapshot.blind_spots.clear();
    EXPECT_EQ(RenderJson(report), saved);
  }
}

TEST(LaterRelease, AnUnknownFindingIsShownInItsOwnWords) {
  const std::string saved = absl::StrReplaceAll(
      SavedWith(AnalyzeExample(Rule::kCallUnderLock), "kind", "lock-held-dispatch", "livelock"),
      {{"\"called\"", "\"pinged\""}, {"\"mutex\"", "\"seqlock\""}, {"\"thread\"", "\"fiber\""}});
  const Report report = ParseJsonReport(saved).value();
  EXPECT_THAT(Rendered(report, "text"),
              testing::AllOf(HasSubstr("warning: lock held across a synchronous call"),
                             HasSubstr("fiber \"main\" (101) [pinged] executor disk"),
                             HasSubstr("while holding seqlock mu"), HasSubstr("shop.cc:10"),
                             HasSubstr("[livelock, predicted, fingerprint")));
  EXPECT_THAT(Rendered(report, "sarif"), testing::AllOf(HasSubstr(R"("id": "livelock")"),
                                                        HasSubstr(R"("ruleId": "livelock")")));
}

TEST(LaterRelease, AnUnknownSeverityIsAnErrorAndAnUnknownConfidenceNoProof) {
  const Report warning = AnalyzeExample(Rule::kInvertedOrder);
  EXPECT_EQ(LoadedWith(warning, "severity", "warning").findings.at(0).severity, Severity::kError);
  EXPECT_EQ(LoadedWith(warning, "confidence", "proven").findings.at(0).confidence,
            Confidence::kInferred);
}

TEST(LaterRelease, UnknownFindingsMergeOnlyWithTheirLikeAndAreNeverDropped) {
  const Report order = AnalyzeExample(Rule::kInvertedOrder);
  const Report one = LoadedWith(order, "kind", "lock-order", "one");
  Report merged = MergeSaved({AnalyzeExample(Rule::kLockCycle), one,
                              LoadedWith(order, "kind", "lock-order", "other"), one});
  Consolidate(merged);
  const Report again = ParseJsonReport(RenderJson(merged)).value();
  Words found;
  for (const Finding& finding : again.findings)
    found.push_back(std::string(KindNameOf(finding)) + " " + std::to_string(finding.count));
  EXPECT_THAT(found, ElementsAre("deadlock 1", "one 2", "other 1"));
}

TEST(LaterRelease, NoHangRestsOnAnUnknownValue) {
  const std::vector<Words> values = {{"kind", "thread"},      {"activity", "blocked"},
                                     {"patience", "forever"}, {"confidence", "proven"},
                                     {"kind", "mutex"},       {"need", "all"},
                                     {"mode", "exclusive"}};
  for (const Rule rule : {Rule::kLockCycle, Rule::kHolderExited, Rule::kConditionWaitUnderLock}) {
    for (const Words& value : values) {
      EXPECT_EQ(FindStuck(LoadedWith({SceneOf(rule)}, value[0], value[1]).snapshot).size(), 0U)
          << value[0] << " " << value[1];
    }
  }
}

TEST(LaterRelease, AnUnknownViewOfALockInOneServiceLeavesNoCycle) {
  std::vector<Report> views;
  for (const uint32_t side : {0U, 1U}) {
    Scene scene;
    const ActorId thread = scene.Thread("t");
    scene.actors[thread].activity = Activity::kInput;
    scene.Holds(thread, scene.NamedLock("order"));
    scene.Holds(thread, scene.NamedLock("account"));
    scene.resources[ResourceId{side}].holds[0].mode = HoldMode::kQueued;
    scene.Waits(thread, ResourceId{side});
    views.push_back({scene});
  }
  EXPECT_EQ(MergeSaved(views).findings.size(), 1U);
  for (const size_t side : {0U, 1U}) {
    std::vector<Report> mixed = views;
    mixed[side] = LoadedWith(views[side], "need", "all", "majority");
    EXPECT_EQ(MergeSaved(mixed).findings.size(), 0U);
  }
}

TEST(LaterRelease, NoWarningRestsOnAnUnknownValue) {
  const auto count = [](Rule rule, const std::string& field, const std::string& known) {
    return FindInHistory(LoadedWith({SceneOf(rule)}, field, known).snapshot).size();
  };
  EXPECT_EQ(count(Rule::kRuledOutOrder, "excuse", "gate"), 0U);
  EXPECT_EQ(count(Rule::kCallUnderLock, "kind", "sync-call"), 0U);
  EXPECT_EQ(count(Rule::kCallUnderLock, "kind", "mutex"), 0U);
  EXPECT_EQ(count(Rule::kMutualCalls, "confidence", "proven"), 0U);
  EXPECT_EQ(count(Rule::kOrderBetweenClasses, "kind", "named-lock"), 0U);
  EXPECT_EQ(count(Rule::kPastDeadline, "kind", "remote-call"), 0U);
}

TEST(LaterRelease, APublicationKeepsWhatIsKnownOfIt) {
  Scene scene = SceneOf(Rule::kPastLease);
  scene.Happened(IncidentKind::kNamedRelease);
  const std::string text = absl::StrReplaceAll(EncodePublication({"edge", 1, false, scene}),
                                               {{"named-release", "named-renewal"}});
  const Report report = Cluster().Merge(
      {{std::string(kOrdersKeyPrefix) + "edge", {}, DecodePublication(text)}}, nullptr);
  EXPECT_EQ(report.findings.at(0).rule, Rule::kPastLease);
  EXPECT_THAT(DescribeBlindSpots(report.snapshot),
              ElementsAre(HasSubstr("\"named-renewal\" in events.kind")));
}

TEST(LaterRelease, ManyUnknownValuesGetFewNotes) {
  std::string findings;
  for (int i = 0; i < 1000; ++i) findings += R"({"kind": "k)" + std::to_string(i) + "\"},";
  const Report report = ParseJsonReport(R"({"format_version": 1, "snapshot": {}, "findings": [)" +
                                        findings + R"({"kind": "stall"}]})")
                            .value();
  EXPECT_EQ(KindNameOf(report.findings.at(999)), "k999");
  ASSERT_EQ(report.snapshot.blind_spots.size(), 17U);
  EXPECT_EQ(report.snapshot.blind_spots.back().kind, BlindSpotKind::kMoreUnknownValues);
}

}  // namespace
}  // namespace waitgraph::test
