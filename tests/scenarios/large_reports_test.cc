// Reports on many threads and findings, the HTML page, and the lock hierarchy.
#include <algorithm>

#include "libwaitgraph/report/json.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Outcome WatchForPage(const Words& command) {
  return Watch(command, {"-o", "page.html", "-o", "saved.json"});
}

Words Crowd(const std::string& scenario) { return Scenario(scenario, "crowds"); }

TEST(LargeReports, ARingOfAThousandIsOneStep) {
  const Outcome outcome = WatchForPage(Crowd("ring_of_a_thousand"));
  ExpectReport(outcome, {.kind = "deadlock",
                         .mentions = {"between 1000 threads", "@shunt_waits",
                                      "The same goes for 999 threads \"Shunt\""}});
  EXPECT_LT(std::ranges::count(outcome.err, '\n'), 25);
  EXPECT_GT(std::ranges::count(Execute({kCli, "show", "--full", "saved.json"}).out, '\n'), 4000);
  ExpectPageWorks("ring");
}

TEST(LargeReports, ARingOfUnlikeStepsIsCutShort) {
  ExpectReport(WatchForPage(Crowd("ring_of_unlike_steps")),
               {.kind = "deadlock", .mentions = {"more steps", "--full"}});
  ExpectPageWorks("readable");
}

TEST(LargeReports, AServiceOfSixtyThreadsFitsAScreen) {
  WatchForPage(Crowd("service_of_sixty"));
  const std::string text = Execute({kCli, "show", "saved.json"}).out;
  EXPECT_LE(std::ranges::count(text, '\n'), 50) << text;
  EXPECT_THAT(text,
              testing::ContainsRegex("Shard::rows_mu_.*Also blocked: 18 threads "
                                     "\"ServeRequests\".*Fix.*awaited by nobody.*Pool::Idle"));
  ExpectPageWorks("service");
}

TEST(LargeReports, EachOfSeveralFindingsHasItsOwnPicture) {
  EXPECT_EQ(WatchForPage(Crowd("five_findings")).kinds.size(), 5);
  const std::string svg = Execute({kCli, "show", "--format", "svg", "saved.json"}).out;
  EXPECT_THAT(svg, testing::AllOf(HasSubstr("cluster_p4_"), HasSubstr(LineOf("rows_taken"))));
  ExpectPageWorks("several");
}

TEST(LargeReports, OneBugThatStrikesEveryThreadIsCountedWithoutASnapshotForEach) {
  const Outcome outcome = Watch(Crowd("two_hundred_deadlocks"), {"--grace", "600"});
  ExpectReport(outcome, {.kind = "deadlock", .mentions = {"@shunt_waits"}});
  EXPECT_EQ(outcome.report.findings.at(0).count, 200);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("in all: deadlock .*\\(200 times\\)"));
  EXPECT_LT(outcome.report.snapshot.actors.size(), 1000);
}

TEST(LargeReports, ManyBugsAtOnceAreEachPrintedOnceAndFewHaveASnapshot) {
  const Outcome outcome = Watch(Crowd("forty_unlike_deadlocks"), {"--grace", "600"});
  ASSERT_EQ(outcome.report.findings.size(), 40);
  for (const Finding& finding : outcome.report.findings) {
    EXPECT_THAT(outcome.err, HasSubstr(finding.fingerprint));
    EXPECT_EQ(outcome.err.find(finding.fingerprint), outcome.err.rfind(finding.fingerprint));
  }
  EXPECT_THAT(outcome.err, Not(HasSubstr("in all:")));
  EXPECT_LT(outcome.report.snapshot.actors.size(), 40 * 20);
}

TEST(LargeReports, NoThreadIsListedAgainForEachDeadlock) {
  Command run(Words{kCli, "run", "-o", "report.json", "--on-deadlock", "wait", "--"} +
              Crowd("two_deadlocks"));
  ASSERT_TRUE(run.Prints("Shunt<1") && run.Prints("Shard::Compact"));
  Report report;
  ASSERT_TRUE(Eventually([&] {
    report = ParseJsonReport(Contents("report.json")).value_or(Report());
    return report.findings.size() == 2;
  }));
  Words others;
  for (const Fact& fact : report.chains) {
    const std::string& name = ShownNameOf(report.snapshot.actors[fact.actor]);
    if (OpensParagraph(fact.relation) && name != "main") others.push_back(name);
  }
  EXPECT_LE(others.size(), 1) << testing::PrintToString(others);
}

TEST(ThreadNames, ComeFromEntryFunctionsWithTheShimAndInACore) {
  ExpectReport(Watch(Crowd("pool_calls_itself")),
               {.kind = "deadlock", .mentions = {"executor Worker::Loop", "!\"scenarios-crowd"}});
  const Command program({BUILD_DIR "/examples/bank"});
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  ExpectReport(ShowCoreOf(program),
               {.kind = "deadlock", .mentions = {"\"Teller\"", "\"Auditor\""}});
}

class BankPage : public testing::TestWithParam<std::string> {};

TEST_P(BankPage, Works) {
  WatchForPage({BUILD_DIR "/examples/bank"});
  ExpectPageWorks(GetParam());
}

INSTANTIATE_TEST_SUITE_P(Html, BankPage, testing::Values("clicks", "keys", "memory", "narrow"),
                         [](const auto& check) { return check.param; });

TEST(Html, HasTimelines) {
  ExpectReport(WatchForPage({BUILD_DIR "/examples/owned_worker", "broken"}),
               {.kind = "self-join", .mentions = {"queued by", "joined itself  <-- the fault"}});
  ExpectPageWorks("timeline");
}

TEST(Html, SaysWhatACleanRunWatched) {
  WatchForPage({"sh", "-c", "/bin/true; :"});
  ExpectPageWorks("clean");
}

TEST(Html, ListsGaps) {
  WatchForPage(Scenario("exit_with_3", "static"));
  ExpectPageWorks("gaps");
}

TEST(Timelines, MarkTheOffendingRow) {
  EXPECT_THAT(Watch(Scenario("work_after_close")).err,
              testing::ContainsRegex("\"late\" queued by \"main\" \\([0-9]+\\)  <-- the fault"));
}

constexpr char kWholeHierarchy[] =
    "Shard::journal_mu_ -> Shard::rows_mu_  (in a cycle)\n"
    "Shard::rows_mu_ -> Shard::journal_mu_  (in a cycle)\n"
    "catalog_mu -> Shard::journal_mu_\n"
    "catalog_mu -> Shard::rows_mu_\n";

TEST(LockHierarchy, IsMergedOverASuite) {
  std::string suite;
  for (const char* test : {"inserts", "compacts", "takes_both_at_once", "compacts"})
    suite += Quoted(Crowd(test)) + ";";
  const Outcome outcome = Watch(
      {"sh", "-c", suite}, {"--hierarchy", "a.txt", "--hierarchy", "a.svg", "-o", "page.html"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(Contents("a.txt"), kWholeHierarchy);
  EXPECT_THAT(Contents("a.svg"), HasSubstr("Shard::rows_mu_"));
  ExpectPageWorks("hierarchy");
}

TEST(LockHierarchy, IsMergedOverSavedReports) {
  Watch(Crowd("inserts"), {"--hierarchy", "a.txt", "-o", "a.json"});
  WatchPreloaded(Crowd("compacts"), "hierarchy=b.txt:output=b.json");
  EXPECT_EQ(Contents("b.txt"), "Shard::journal_mu_ -> Shard::rows_mu_\n");
  EXPECT_EQ(Execute({kCli, "show", "--hierarchy", "all.txt", "b.json", "a.json"}).status, 0);
  EXPECT_EQ(Contents("all.txt"), kWholeHierarchy);
}

TEST(LockHierarchy, IsNotMadeUpFromAReportWithout) {
  Watch(Crowd("compacts"), {"-o", "saved.json"});
  Save("kept.txt", kWholeHierarchy);
  const Result shown = Execute({kCli, "show", "--hierarchy", "kept.txt", "saved.json"});
  EXPECT_EQ(shown.status, 125);
  EXPECT_THAT(shown.err, HasSubstr("no lock hierarchy; save a report with run --hierarchy"));
  EXPECT_EQ(Contents("kept.txt"), kWholeHierarchy);
  ExpectRefusal(Execute({kCli, "run", "--hierarchy", "a.png", "true"}), "a.png", ".txt, .dot or");
  ExpectRefusal(Execute({kCli, "run", "--hierarchy", "a.txt", "-o", "a.txt", "true"}),
                "two different outputs", "choose another");
}

}  // namespace
}  // namespace waitgraph::test
