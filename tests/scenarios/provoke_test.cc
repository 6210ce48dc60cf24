// `provoke` and `run --recipe`, on real programs.
#include <csignal>
#include <filesystem>

#include "libwaitgraph/report/recipe_text.h"
#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

constexpr char kRareSuite[] = BUILD_DIR "/tests/scenarios/programs/rare/rare_suite";

Words Rare(const std::string& scenario, const std::string& level = "O2") {
  return Scenario(scenario, "rare-" + level);
}

Outcome Provoke(const Words& command, const Words& options = {}) {
  return WithReport(Execute(Words{kCli, "provoke", "-o", "report.json", "--grace", "0"} + options +
                            Words{"--"} + command));
}

HoldPoint PointAtMarker(PointKind kind, uint8_t held, const std::string& marker) {
  const std::string line = LineOf(marker);
  const size_t colon = line.find(':');
  return {kind, held, {{line.substr(0, colon), std::stoi(line.substr(colon + 1))}}};
}

// The reporter waits for the writer to have its first lock, and the writer then for the reporter.
Recipe InversionRecipe() {
  return {{{.at = PointAtMarker(PointKind::kLock, 0, "rare_tally"), .partners = 2, .limit_ms = 500},
           {.at = PointAtMarker(PointKind::kLock, 1, "rare_put"), .limit_ms = 5000}}};
}

class Provoked : public testing::TestWithParam<Expectation> {};

// On a busy machine one may hang in its first run, so nothing here depends on which run it was.
TEST_P(Provoked, HangsAndHangsAgainByItsRecipe) {
  const Words command = Scenario(GetParam().scenario, GetParam().build);
  const Outcome outcome = Provoke(command, {"--runs", "300"});
  ExpectReport(outcome, GetParam());
  EXPECT_EQ(outcome.status, 66);
  ASSERT_EQ(outcome.report.findings.size(), 1U);
  const Finding& finding = outcome.report.findings.front();
  const absl::StatusOr<Recipe> recipe = ParseRecipe(finding.recipe);
  ASSERT_TRUE(recipe.ok()) << finding.recipe;
  EXPECT_EQ(finding.recipe_steps.size(), recipe->holds.size());
  if (recipe->holds.empty()) return;
  EXPECT_TRUE(Eventually([&] {
    return Watch(command, {"--recipe", finding.recipe}).kinds == outcome.kinds;
  })) << outcome.err;
}

INSTANTIATE_TEST_SUITE_P(
    AtBothLevels, Provoked,
    testing::ValuesIn(AtBothLevels({{"inversion", "deadlock", {"@rare_put", "--recipe wg1,"}},
                                    {"stop_flag_without_mutex", "stall", {"@rare_wait"}},
                                    {"last_owner_on_worker", "self-join"}},
                                   "rare-")),
    NameOfCase);

INSTANTIATE_TEST_SUITE_P(Optimised, Provoked,
                         testing::ValuesIn(std::vector<Expectation>{
                             {"inversion_beside_heartbeat", "deadlock", {}, "rare-O2"},
                             {"inversion_among_many", "deadlock", {}, "rare-O2"},
                             {"ring_of_three", "deadlock", {"3 threads"}, "rare-O2"},
                             {"second_read_behind_writer", "deadlock", {}, "rare-O2"},
                             {"two_delays", "deadlock", {}, "rare-O2"},
                             {"call_under_lock", "deadlock", {}, "rare-O2"},
                             {"one_signal_for_two_kinds", "stall", {}, "rare-O2"},
                             {"stop_flag_beside_heartbeat", "stall", {"@rare_wait"}, "rare-O2"},
                             {"close_after_last_item", "stall", {}, "rare-O2"},
                             {"fork_beside_a_lock", "abandoned-lock", {"fork"}, "rare-O2"},
                             {"post_after_stop", "dead-executor", {}, "rare-O2"},
                             {"work_after_close", "lifecycle", {}, "rare-O2"}}),
                         NameOfCase);

TEST(Provoke, ReportsACrashAsOne) {
  const Outcome outcome = Provoke(Rare("use_after_teardown"));
  ExpectReport(outcome, {.kind = "crash", .mentions = {"Segmentation fault", "@rare_use"}});
  ASSERT_EQ(outcome.report.findings.size(), 1U);
  EXPECT_EQ(
      Watch(Rare("use_after_teardown"), {"--recipe", outcome.report.findings[0].recipe}).status,
      -SIGSEGV);
}

TEST(Provoke, DoesNotPassIfItsBudgetEndsTheFirstRun) {
  const Outcome outcome = Provoke({"sleep", "1000"}, {"--budget", "0.2"});
  EXPECT_EQ(outcome.status, 125);
  EXPECT_TRUE(Contains(outcome.err, "the first run outlasted --budget")) << outcome.err;
}

TEST(Provoke, PutsTheRecipeInPagesAndSarif) {
  const Outcome outcome = Provoke(Rare("inversion"), {"-o", "page.html", "-o", "scan.sarif"});
  ASSERT_EQ(outcome.report.findings.size(), 1U);
  for (const char* file : {"page.html", "scan.sarif"})
    EXPECT_TRUE(Contains(Contents(file), outcome.report.findings[0].recipe)) << file;
}

TEST(Provoke, KeepsOnlyTheOutputOfTheRunThatHung) {
  EXPECT_EQ(Provoke(Rare("inversion")).out, "began\n");
  const Outcome clean = Provoke(Rare("pool_with_calls"), {"--runs", "12", "--jobs", "2"});
  ExpectReport(clean, {.mentions = {"no findings in 12 runs", "raise --runs", "!began"}});
  EXPECT_EQ(clean.status, 0);
}

TEST(Provoke, SaysWhyAPredictionDidNotComeAbout) {
  for (const auto& [scenario, settlement] :
       {std::pair("ordered_by_a_pipe", Settlement::kKeptApart),
        std::pair("ordered_by_polling", Settlement::kUndecided)}) {
    const Outcome outcome = Provoke(Rare(scenario), {"--runs", "3"});
    ExpectReport(outcome, {.mentions = {"lock order", "\"builder\" was held"}});
    EXPECT_EQ(outcome.status, 0);
    ASSERT_EQ(outcome.report.hints.size(), 1U);
    EXPECT_EQ(outcome.report.hints[0].outcome, settlement) << outcome.err;
  }
}

TEST(Provoke, TakesNoFailureOfASleepingTestForABug) {
  const Outcome outcome = Provoke(Rare("sleeps_and_asserts"), {"--runs", "3"});
  ExpectReport(outcome, {.mentions = {"failed with no hang", "--recipe wg1,"}});
  EXPECT_EQ(outcome.status, 0);
}

TEST(Provoke, SaysAtOnceThatACommandFailsOrHangsByItself) {
  const Outcome failed = Provoke({"sh", "-c", "echo broken; exit 3"});
  ExpectReport(failed, {.mentions = {"broken", "fails by itself, with status 3"}});
  EXPECT_EQ(failed.status, 3);
  ExpectReport(Provoke(Rare("relock")),
               {.kind = "deadlock", .mentions = {"began", "with no thread held", "in 1 run,"}});
  EXPECT_EQ(Execute({kCli, "provoke", "--", "./missing"}).status, 127);
  ExpectReport(Provoke({"echo", "listed"}), {.mentions = {"listed", "nothing to steer"}});
}

TEST(Provoke, GoesOnToASecondBugIfAsked) {
  EXPECT_THAT(Provoke(Rare("two_bugs"), {"--keep-going", "--runs", "8"}).kinds,
              testing::UnorderedElementsAre("deadlock", "stall"));
}

TEST(Provoke, LeavesNoProcessOfARunBehind) {
  EXPECT_EQ(Provoke(Rare("leaves_a_daemon"), {"--runs", "3"}).status, 0);
  const std::string pids = Contents("pids");
  for (const std::string_view pid : Lines(pids))
    EXPECT_FALSE(std::filesystem::exists("/proc/" + std::string(pid)));
}

TEST(Provoke, GivesTheReportSoFarWhenInterrupted) {
  Command search(Words{kCli, "provoke", "-o", "report.json", "--runs", "100000", "--", "sh", "-c",
                       "echo >> runs; test $(wc -l < runs) -lt 3 || exec sleep 100; exec " +
                           Quoted(Rare("pool_with_calls"))});
  ASSERT_TRUE(Eventually([] { return Contents("runs").size() == 3; }));
  kill(search.pid(), SIGINT);
  const Outcome outcome = WithReport(search.Finish());
  ExpectReport(outcome, {.mentions = {"the search was cut short", "in 2 runs"}});
  EXPECT_EQ(outcome.status, -SIGINT);
}

TEST(Provoke, ShowsItsProgressOnATerminal) {
  const std::string command =
      Quoted(Words{kCli, "provoke", "--runs", "3", "--"} + Rare("pool_with_calls"));
  EXPECT_THAT(Execute({"script", "-qec", command, "/dev/null"}).out,
              HasSubstr("\rwaitgraph: 2 runs, "));
}

TEST(Provoke, SpendsItsRunsOnTheCasesThatHaveThreads) {
  const Outcome outcome = Provoke({kRareSuite}, {"--runs", "30"});
  ExpectReport(outcome, {.kind = "stall"});
  ASSERT_EQ(outcome.report.findings.size(), 1U);
  const Finding& finding = outcome.report.findings[0];
  EXPECT_THAT(finding.tests, ElementsAre("Both/Stopping.EndsThePoller/1"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("Squares")));
  const Outcome replayed = WatchPreloaded({kRareSuite}, "recipe=" + finding.recipe);
  ExpectReport(replayed, {.kind = "stall", .mentions = {"!Squares"}});
}

TEST(Provoke, WorksThroughCTest) {
  const std::string program = Rare("").front();
  Save("CTestTestfile.cmake", "add_test(plain true)\nadd_test(pool \"" + program +
                                  "\" pool_with_calls)\nadd_test([=[stop (c++)]=] \"" + program +
                                  "\" stop_flag_without_mutex)\n");
  const Outcome outcome = Provoke({"ctest"}, {"--runs", "30"});
  ExpectReport(outcome, {.kind = "stall", .mentions = {"in test stop (c++)", "!plain"}});
  ASSERT_EQ(outcome.report.findings.size(), 1U);
  ExpectReport(Watch({"ctest"}, {"--recipe", outcome.report.findings[0].recipe}),
               {.kind = "stall"});
}

TEST(Provoke, RefusesBadOptions) {
  ExpectRefusal(Execute({kCli, "provoke", "--runs", "0", "--", "true"}), "--runs", "from 1");
  ExpectRefusal(Execute({kCli, "provoke", "--budget", "-1", "--", "true"}), "--budget", "positive");
  ExpectRefusal(Execute({kCli, "provoke"}), "give a command", "--help");
}

TEST(Recipes, OutlastARebuildAndServeABarePreload) {
  const std::string recipe = FormatRecipe(InversionRecipe());
  for (const char* level : {"O0", "O2"})
    ExpectReport(Watch(Rare("inversion", level), {"--recipe", recipe}), {.kind = "deadlock"});
  ExpectReport(WatchPreloaded(Rare("inversion"), "recipe=" + recipe), {.kind = "deadlock"});
}

TEST(Recipes, SayWhichPointIsGone) {
  Recipe recipe = InversionRecipe();
  recipe.holds.resize(1);
  recipe.holds[0].partners = 0;
  const Words options{"--fail-on", "error", "--recipe"};
  const Outcome followed = Watch(Rare("inversion"), options + Words{FormatRecipe(recipe)});
  EXPECT_THAT(followed.err, HasSubstr("the recipe was followed, and nothing hung"));
  EXPECT_EQ(followed.status, 0);

  const Outcome elsewhere = Watch(Rare("pool_with_calls"), options + Words{FormatRecipe(recipe)});
  ExpectReport(elsewhere, {.mentions = {"@rare_tally", "no thread did that there"}});
  EXPECT_EQ(elsewhere.status, 125);

  recipe.holds[0].at.places[0].line = 9999;
  const Outcome gone = WatchPreloaded(Rare("pool_with_calls"), "recipe=" + FormatRecipe(recipe));
  ExpectReport(gone, {.mentions = {"hangs.cc:9999", "has code there"}});
  EXPECT_EQ(gone.status, 125);
}

TEST(Recipes, EndAHoldBeforeADeadlineOfTheProgram) {
  const Recipe recipe{
      {{.at = PointAtMarker(PointKind::kLock, 0, "rare_deadline"), .limit_ms = 60'000}}};
  const Outcome outcome =
      Watch(Rare("deadline_beside_heartbeat"), {"--recipe", FormatRecipe(recipe)});
  ExpectReport(outcome, {.mentions = {"the recipe was followed"}});
  EXPECT_EQ(outcome.status, 0);
}

TEST(Recipes, AreRefusedIfDamaged) {
  const std::string recipe = FormatRecipe(InversionRecipe());
  ExpectRefusal(Execute({kCli, "run", "--recipe", recipe.substr(0, 30), "--", "echo", "ran"}),
                "damaged", "copy it again");
  ExpectRefusal(Execute(Preloaded("recipe=hold") + Words{"echo", "ran"}), "no recipe", "provoke");
}

}  // namespace
}  // namespace waitgraph::test
