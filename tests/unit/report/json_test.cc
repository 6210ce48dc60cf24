// The saved report, as this release wrote it.
#include "libwaitgraph/report/json.h"

#include <absl/strings/str_replace.h>

#include "libwaitgraph/report/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

std::string Sample() { return Contents(SOURCE_DIR "/tests/samples/report-v1.json"); }

// All that a released report with findings gains when it is saved again.
std::string WithVerdict(const std::string& saved) {
  return absl::StrReplaceAll(
      saved, {{" \"findings\":", " \"verdict\": \"findings\",\n \"gaps\": [],\n \"findings\":"},
              {"   \"tests\":", "   \"other_fingerprints\": [],\n   \"tests\":"},
              {" \"ruled_out\":", " \"hints\": [],\n \"ruled_out\":"}});
}

TEST(SavedReport, Version1OpensWhole) {
  const absl::StatusOr<Report> report = ParseJsonReport(Sample());
  ASSERT_TRUE(report.ok()) << report.status();
  EXPECT_EQ(RenderJson(*report), WithVerdict(Sample()));
  EXPECT_THAT(RenderText(*report, {}), HasSubstr("waits for mutex audit_mu"));
}

TEST(SavedReport, Version1OpensWithItsHints) {
  const std::string sample = Contents(SOURCE_DIR "/tests/samples/report-v1-hints.json");
  const Report report = ParseJsonReport(sample).value();
  EXPECT_EQ(report.hints.size(), 1U);
  EXPECT_EQ(RenderJson(report), sample);
}

TEST(SavedReport, Version1OpensWithItsAnnotations) {
  const std::string sample = Contents(SOURCE_DIR "/tests/samples/report-v1-annotated.json");
  const Report report = ParseJsonReport(sample).value();
  EXPECT_EQ(RenderJson(report), WithVerdict(sample));
  EXPECT_EQ(RenderJson(ParseJsonReport(RenderCompactJson(report)).value()), WithVerdict(sample));
  EXPECT_THAT(RenderText(report, {}), testing::AllOf(HasSubstr("named lock order:42"),
                                                     HasSubstr("last task \"late\" queued")));
}

TEST(SavedReport, KeepsTheMarksOfAStack) {
  Report report = ParseJsonReport(Sample()).value();
  report.snapshot.stacks.rows.front().is_read_later = true;
  report.snapshot.stacks.rows.back().is_from_other_thread = true;
  EXPECT_TRUE(ParseJsonReport(RenderJson(report)).value().snapshot.stacks.rows ==
              report.snapshot.stacks.rows);
}

TEST(SavedReport, ReadsTheSameWithABomAndCrlf) {
  std::string saved = "\xef\xbb\xbf";
  for (const char letter : Sample())
    saved += letter == '\n' ? std::string(" \r\n") : std::string(1, letter);
  EXPECT_EQ(RenderJson(ParseJsonReport(saved).value()), WithVerdict(Sample()));
}

TEST(SavedReport, RefusesBadIdsTypesAndNesting) {
  const auto parse = [](const std::string& findings) {
    return ParseJsonReport(R"({"format_version": 1, "snapshot": {}, "findings": )" + findings +
                           "}");
  };
  EXPECT_TRUE(parse(R"([{"kind": "stall", "from_a_later_release": 1}])").ok());
  EXPECT_FALSE(parse(R"([{"culprits": [0]}])").ok());
  EXPECT_FALSE(parse(R"([{"count": -1}])").ok());
  for (const char* kind : {"7", "null", "true", "\"\"", "[\"stall\"]"})
    EXPECT_FALSE(parse(std::string(R"([{"kind": )") + kind + "}]").ok()) << kind;
  EXPECT_FALSE(parse(R"([{"summary": 7}])").ok());
  EXPECT_FALSE(parse(std::string(100'000, '[') + std::string(100'000, ']')).ok());
}

TEST(SavedReport, SkipsUnknownFieldsWhateverTheyHold) {
  const std::string padding = R"("later": [{"findings": 7, "format_version": 9, "kind": []}, 0],)";
  const std::string padded = absl::StrReplaceAll(
      Sample(),
      {{"\"findings\":", padding + "\"findings\":"}, {"\"frames\":", padding + "\"frames\":"}});
  EXPECT_EQ(RenderJson(ParseJsonReport(padded).value()), WithVerdict(Sample()));
}

TEST(SavedReport, OfALaterVersionSaysSoWhereverThatStands) {
  EXPECT_THAT(std::string(ParseJsonReport(R"({"findings": 7, "snapshot": [], "format_version": 2})")
                              .status()
                              .message()),
              HasSubstr("format version 2"));
}

TEST(SavedReport, RefusesRowsThatWouldFillTheMemory) {
  std::string text = R"({"format_version": 1, "findings": [], "snapshot": {"actors": [{})";
  for (int i = 0; i < 1'000'000; ++i) text += ",{}";
  EXPECT_THAT(std::string(ParseJsonReport(text + "]}}").status().message()),
              HasSubstr("\"actors\" has more entries than"));
}

}  // namespace
}  // namespace waitgraph::test
