// Hints beside warnings, and one finding for one bug.
#include <set>

#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

constexpr char kLevels[] = BUILD_DIR "/tests/scenarios/programs/levels/levels";
constexpr char kSampleWithHints[] = SOURCE_DIR "/tests/samples/report-v1-hints.json";

// In a mount namespace of its own, a folder of the system holds the library, whole and stripped.
class InstalledLibrary : public testing::Test {
 protected:
  void SetUp() override {
    Shell("mkdir system && cp '" BUILD_DIR
          "/tests/scenarios/programs/levels/libinverting_library.so' system/whole.so && strip -o "
          "system/bare.so system/whole.so");
    if (Execute(Installed({"true"})).status != 0) GTEST_SKIP() << "no mount namespaces";
  }

  static Words Installed(const Words& command) {
    return Words{"unshare", "-rm", "sh", "-c", R"(mount --bind system /usr/libexec && exec "$@")",
                 "-"} +
           command;
  }

  static Outcome Run(const std::string& scenario, const Words& options = {},
                     const std::string& library = "/usr/libexec/bare.so") {
    return WithReport(Execute(Installed(Words{kCli, "run", "-o", "report.json"} + options +
                                        Words{"--", kLevels, scenario, library})));
  }
};

TEST_F(InstalledLibrary, ItsOwnInversionIsAHintThatOnlyFilesHave) {
  for (const char* library : {"/usr/libexec/bare.so", "/usr/libexec/whole.so"}) {
    const Outcome outcome =
        Run("internal", {"-o", "report.txt", "--on-finding", "echo hooked >&2"}, library);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    EXPECT_THAT(outcome.kinds, IsEmpty());
    EXPECT_EQ(outcome.report.hints.size(), 1U);
    EXPECT_THAT(Contents("report.txt"), HasSubstr("waitgraph: hint: "));
  }
}

TEST_F(InstalledLibrary, ItsHintIsPrintedOrFailsOnRequest) {
  const Outcome strict = Run("internal", {"--strict", "-o", "old.json"});
  EXPECT_EQ(strict.status, 0);
  EXPECT_THAT(strict.err, HasSubstr("[lock-order, predicted, "));
  const Outcome failed = Run("internal", {"--fail-on", "hint", "--on-finding", "cat >hooked"});
  EXPECT_EQ(failed.status, 66);
  EXPECT_EQ(failed.err, "waitgraph: failing for --fail-on hint: 1 hint, which --strict prints\n");
  EXPECT_THAT(Contents("hooked"), HasSubstr(R"("severity":"hint")"));
  EXPECT_EQ(Run("internal", {"--fail-on", "hint", "--baseline", "old.json"}).status, 0);
  EXPECT_EQ(Run("callback", {"--baseline", "old.json"}).status, 66);
  Save("rules", "lock-order:bare.so\n");
  EXPECT_EQ(Run("internal", {"--fail-on", "hint", "--suppressions", "rules"}).status, 0);
}

TEST_F(InstalledLibrary, ItsHintIsTheSameUnderAPreload) {
  const Words command{kLevels, "internal", "/usr/libexec/bare.so"};
  const Result quiet = Execute(Installed(Preloaded() + command));
  EXPECT_EQ(quiet.status, 0);
  EXPECT_EQ(quiet.err, "");
  const Result loud = Execute(Installed(Preloaded("strict:fail_on=hint") + command));
  EXPECT_EQ(loud.status, 66);
  EXPECT_THAT(loud.err, HasSubstr(Run("internal").report.hints.at(0).fingerprint));
}

TEST_F(InstalledLibrary, TheUsersPartInItMakesAWarning) {
  for (const char* scenario : {"callback", "handed_out"}) {
    const Outcome outcome = Run(scenario);
    EXPECT_THAT(outcome.kinds, ElementsAre("lock-order")) << scenario;
    EXPECT_EQ(outcome.status, 66);
  }
  EXPECT_THAT(Run("internal", {}, "system/bare.so").kinds, ElementsAre("lock-order"));
}

TEST(Levels, AWarningIsPredictedInTheTextAndAsReleasedInTheJson) {
  const Outcome outcome = Watch({kLevels, "internal"});
  ExpectReport(outcome,
               {.kind = "lock-order", .mentions = {"[lock-order, predicted, ", "!proven"}});
  EXPECT_EQ(outcome.report.findings.at(0).confidence, Confidence::kProven);
}

TEST(Levels, ShowKeepsAndMergesSavedHints) {
  const Result quiet = Execute({kCli, "show", kSampleWithHints});
  EXPECT_EQ(quiet.status, 0);
  EXPECT_EQ(quiet.out, "waitgraph: no findings\n");
  const Result merged =
      Execute({kCli, "show", "--strict", "--fail-on", "hint", kSampleWithHints, kSampleWithHints});
  EXPECT_EQ(merged.status, 66);
  EXPECT_THAT(merged.out, testing::ContainsRegex("waitgraph: hint: .* times\\)"));
  EXPECT_THAT(Execute({kCli, "show", "--format", "sarif", kSampleWithHints}).out,
              HasSubstr(R"("level": "note")"));
}

TEST(Levels, OneBugFromThreeCallersIsOneFinding) {
  for (const auto& [scenario, kind] :
       {std::pair("self_joins", "self-join"), std::pair("joins_under_lock", "lock-held-join")}) {
    const Outcome outcome = Watch({kLevels, scenario});
    ASSERT_THAT(outcome.kinds, ElementsAre(kind));
    EXPECT_EQ(outcome.report.findings[0].count, 3U);
  }
}

TEST(Levels, EachStallHasItsOwnFingerprintBesideAnyNumberOfIdleThreads) {
  Shell("strip -o bare " + Quoted({kLevels}));
  std::set<std::string> fingerprints;
  for (const char* scenario :
       {"stall_spin", "stall_nap", "stall_join_reader", "stall_join_napper"}) {
    const auto fingerprint = [&](const std::string& bystanders) {
      return Watch({"./bare", scenario, bystanders}, {"--timeout", "1"})
          .report.findings.at(0)
          .fingerprint;
    };
    const std::string alone = fingerprint("0");
    EXPECT_TRUE(fingerprints.insert(alone).second) << scenario;
    EXPECT_EQ(fingerprint("3"), alone) << scenario;
  }
}

}  // namespace
}  // namespace waitgraph::test
