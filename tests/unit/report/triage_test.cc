// Suppressions and baselines.
#include "libwaitgraph/report/triage.h"

#include "libwaitgraph/report/json.h"
#include "tests/support/harness.h"
#include "tests/unit/analysis/examples.h"

namespace waitgraph::test {
namespace {

std::vector<std::string> RulesIn(std::string_view text) {
  std::vector<std::string> lines;
  const std::vector<Suppression> rules = ParseSuppressions(text).value();
  lines.reserve(rules.size());
  for (const Suppression& rule : rules) lines.push_back(rule.kind + "|" + rule.pattern);
  return lines;
}

TEST(Suppressions, ReadTheSameWithABomCrlfBlankLinesAndSpaces) {
  const std::vector<std::string> clean = RulesIn("deadlock:db::Open(int, int)\nlease:*\n");
  EXPECT_THAT(clean, ElementsAre("deadlock|db::Open(int, int)", "lease|*"));
  EXPECT_EQ(
      RulesIn("\xef\xbb\xbf deadlock : db::Open(int, int)\t\r\n\r\n  # note\r\nrace:x\r\nlease:*"),
      clean);
  for (const char* bad : {"deadlock", "deadlock:", ":x", "leak:x"})
    EXPECT_FALSE(ParseSuppressions(bad).ok()) << bad;
}

TEST(Suppressions, MatchAsTheSanitizersDo) {
  for (const char* pattern :
       {"Open", "^db", "int)$", "db*Open", "^db::Open(int)$", "*", "^*n*t)$"}) {
    EXPECT_TRUE(MatchesPattern(pattern, "db::Open(int)")) << pattern;
  }
  for (const char* pattern : {"open", "^Open", "Open$", "Open*db", "^db$", "(int)*)$"}) {
    EXPECT_FALSE(MatchesPattern(pattern, "db::Open(int)")) << pattern;
  }
}

TEST(Triage, TreatsNewAndLoadedFindingsAlike) {
  const Report fresh = AnalyzeExample(Rule::kInvertedOrder);
  for (const Report& report : {fresh, ParseJsonReport(RenderJson(fresh)).value()}) {
    const Finding& finding = report.findings.at(0);
    Report suppressed = report;
    Triage{ParseSuppressions(SuppressionFor(report.snapshot, finding)).value()}.Apply(suppressed);
    EXPECT_EQ(suppressed.findings.size(), 0U);
    EXPECT_EQ(suppressed.suppressions.at(0).count, 1U);

    Report known = report;
    Triage{{{"stall", "*"}}, std::set{finding.fingerprint}}.Apply(known);
    EXPECT_FALSE(CountsAsFailure(known.findings.at(0)));
  }
}

}  // namespace
}  // namespace waitgraph::test
