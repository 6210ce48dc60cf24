#include "libwaitgraph/model/verdict.h"

#include <fmt/format.h>

#include "libwaitgraph/analysis/merge_saved.h"
#include "libwaitgraph/report/formats.h"
#include "libwaitgraph/report/json.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Report ReportWith(BlindSpotKind kind) {
  Report report;
  report.snapshot.blind_spots.push_back({.kind = kind, .name = "shop", .path = "libshop.so"});
  return report;
}

absl::StatusOr<Report> Handwritten(std::string_view top, std::string_view blind_spots = "",
                                   std::string_view findings = "") {
  return ParseJsonReport(fmt::format(
      R"({{"format_version": 1, {} "findings": [{}], "snapshot": {{"blind_spots": [{}]}}}})", top,
      findings, blind_spots));
}

TEST(SavedVerdict, SurvivesLoadingForEveryKindOfBlindSpot) {
  for (const auto& kind : NamesOf(BlindSpotKind())) {
    const Report report = ReportWith(kind.value);
    const std::string saved = RenderJson(report);
    EXPECT_EQ(RenderJson(ParseJsonReport(saved).value()), saved) << kind.name;
    EXPECT_EQ(VerdictOf(ParseJsonReport(RenderCompactJson(report)).value()), VerdictOf(report));
  }
}

TEST(SavedVerdict, MissingSourceLinesAreNoGap) {
  const std::string saved = RenderJson(ReportWith(BlindSpotKind::kMissingModule));
  EXPECT_THAT(saved, HasSubstr("\"verdict\": \"clean\",\n \"gaps\": []"));
  EXPECT_THAT(saved, HasSubstr("libshop.so cannot be opened"));
}

TEST(SavedVerdict, AMergeKeepsEveryGapAlsoOfAnUnknownKind) {
  const std::string merged = RenderJson(MergeSaved(
      {Report(), ParseJsonReport(RenderJson(ReportWith(BlindSpotKind::kStaticProgram))).value(),
       Handwritten(R"("gaps": [{"kind": "novel", "message": "it was dark"}],)").value()}));
  for (const char* part : {R"("verdict": "incomplete")", R"("kind": "static-program")",
                           R"("kind": "novel")", R"("message": "it was dark")"}) {
    EXPECT_THAT(merged, HasSubstr(part));
  }
}

TEST(SavedVerdict, FollowsFromTheContentsOfAReleasedReport) {
  EXPECT_EQ(VerdictOf(Handwritten("").value()), Verdict::kClean);
  EXPECT_EQ(VerdictOf(Handwritten("", R"("it was dark")").value()), Verdict::kIncomplete);
  EXPECT_EQ(VerdictOf(Handwritten("", R"("it was dark")", R"({"kind": "stall"})").value()),
            Verdict::kFindings);
}

TEST(SavedVerdict, NeverTurnsClean) {
  for (const char* top : {R"("verdict": "incomplete",)", R"("verdict": "novel", "gaps": [],)"})
    EXPECT_EQ(VerdictOf(Handwritten(top).value()), Verdict::kIncomplete) << top;
}

TEST(SavedVerdict, AFindingOrAGapWithNoKindIsRefused) {
  for (const absl::StatusOr<Report>& report :
       {Handwritten("", "", R"({"summary": "stuck"})"), Handwritten(R"("gaps": [{}],)")}) {
    EXPECT_THAT(std::string(report.status().message()), HasSubstr("has no \"kind\""));
  }
}

TEST(IncompleteReport, SaysSoInEveryFormat) {
  const Report report = ReportWith(BlindSpotKind::kStaticProgram);
  for (const std::string_view name : FormatNames()) {
    const char* sign = name == "json"    ? R"("verdict": "incomplete")"
                       : name == "sarif" ? R"("executionSuccessful": false)"
                                         : "no findings in what could be seen";
    const Format format = FormatNamed(name).value();
    EXPECT_THAT(format.Render(report, {}).value(), HasSubstr(sign)) << name;
    EXPECT_THAT(format.Render({}, {}).value(), Not(HasSubstr(sign))) << name;
  }
}

}  // namespace
}  // namespace waitgraph::test
