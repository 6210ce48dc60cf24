// The readers and writers of text: saved reports, options and names.
#include "cli/option_table.h"
#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/text.h"
#include "libwaitgraph/symbols/names.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

std::string Sample() { return Contents(SOURCE_DIR "/tests/samples/report-v1.json"); }

TEST(SavedReport, Version1OpensWhole) {
  const absl::StatusOr<Report> report = ParseJsonReport(Sample());
  ASSERT_TRUE(report.ok()) << report.status();
  EXPECT_EQ(RenderJson(*report), Sample());
  EXPECT_THAT(RenderText(*report, {}), HasSubstr("waits for mutex audit_mu"));
}

TEST(SavedReport, Version1OpensWithItsAnnotations) {
  const std::string sample = Contents(SOURCE_DIR "/tests/samples/report-v1-annotated.json");
  const Report report = ParseJsonReport(sample).value();
  EXPECT_EQ(RenderJson(report), sample);
  EXPECT_EQ(RenderJson(ParseJsonReport(RenderCompactJson(report)).value()), sample);
  EXPECT_THAT(RenderText(report, {}), testing::AllOf(HasSubstr("named lock order:42"),
                                                     HasSubstr("last task \"late\" queued")));
}

TEST(SavedReport, ReadsTheSameWithABomAndCrlf) {
  std::string saved = "\xef\xbb\xbf";
  for (const char letter : Sample())
    saved += letter == '\n' ? std::string(" \r\n") : std::string(1, letter);
  EXPECT_EQ(RenderJson(ParseJsonReport(saved).value()), Sample());
}

TEST(SavedReport, RefusesBadIdsTypesAndNesting) {
  const auto parse = [](const std::string& findings) {
    return ParseJsonReport(R"({"format_version": 1, "snapshot": {}, "findings": )" + findings +
                           "}");
  };
  EXPECT_TRUE(parse(R"([{"kind": "stall", "from_a_later_release": 1}])").ok());
  EXPECT_FALSE(parse(R"([{"culprits": [0]}])").ok());
  EXPECT_FALSE(parse(R"([{"count": -1}])").ok());
  EXPECT_FALSE(parse(R"([{"kind": 7}])").ok());
  EXPECT_FALSE(parse(R"([{"summary": 7}])").ok());
  EXPECT_FALSE(parse(std::string(100'000, '[') + std::string(100'000, ']')).ok());
}

TEST(PreloadOptions, TakeQuotesSpacesAndBothSpellings) {
  const Options options =
      ParsePreloadOptions(
          " output='a:b.json' : output=c.dot:timeout=1.5::on_deadlock=wait:all-frames")
          .value();
  EXPECT_THAT(options.outputs, ElementsAre("a:b.json", "c.dot"));
  EXPECT_EQ(options.timeout, std::chrono::milliseconds(1500));
  EXPECT_EQ(options.on_deadlock, OnDeadlock::kWait);
  EXPECT_TRUE(options.render.all_frames);
  EXPECT_EQ(ParsePreloadOptions("").value().on_deadlock, OnDeadlock::kAbort);
  for (const char* bad : {"timeout", "timeout=nan", "timeout=1s", "output='a.json", "output="}) {
    EXPECT_FALSE(ParsePreloadOptions(bad).ok()) << bad;
  }
}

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

TEST(RedisUrl, HasEveryPart) {
  const RedisUrl url = ParseRedisUrl("rediss://ops:p%40ss:w@[::1]:7000/2?cacert=/ca.pem").value();
  EXPECT_EQ(std::tie(url.uses_tls, url.user, url.password, url.database, url.ca_file),
            std::tuple(true, "ops", "p@ss:w", 2U, "/ca.pem"));
  EXPECT_EQ(url.Where(), "[::1]:7000");
  for (const char* bad :
       {"host", "redis://", "redis://host:0", "redis://host/x", "redis://host?cacert=a"}) {
    EXPECT_FALSE(ParseRedisUrl(bad).ok()) << bad;
  }
}

TEST(Escape, KeepsUnicodeAndShowsTheRest) {
  EXPECT_EQ(ToPrintable("größe 線"), "größe 線");
  EXPECT_EQ(ToPrintable("a\n\x1b\xc2\x9b"), R"(a\x0a\x1b\xc2\x9b)");
  EXPECT_EQ(ToValidUtf8("\n\xc0\xaf\xed\xa0\x80\xe7\xb7"),
            "\n"
            R"(\xc0\xaf\xed\xa0\x80\xe7\xb7)");
}

TEST(Names, AreDemangledWithoutCompilerNoise) {
  EXPECT_EQ(Demangle("_Z7Depositv.cold"), "Deposit()");
  EXPECT_EQ(Demangle("flush.part.0"), "flush");
  EXPECT_EQ(Demangle("_ZN3app3run17h0123456789abcdefE"), "app::run");
}

TEST(Site, IsPastLibraryCodeAndLockWrappers) {
  const Stack stack{{{.function = "std::mutex::lock()", .is_library = true},
                     {.function = "db::port::Mutex::Lock()"},
                     {.function = "db::MutexLock::MutexLock(db::port::Mutex*)"},
                     {.function = "db::LockFile(int)"}}};
  EXPECT_EQ(SiteIndex(stack), 3U);
}

}  // namespace
}  // namespace waitgraph::test
