// The readers and writers of text: saved reports, options and names.
#include "libwaitgraph/model/describe.h"
#include "libwaitgraph/monitor/options.h"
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
  EXPECT_FALSE(parse(R"([{"kind": "boredom"}])").ok());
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
