// Saved reports, graphs, and attaching to a preloaded process.
#include <absl/strings/str_replace.h>

#include <filesystem>

#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

TEST(Show, GivesTheSameReportWithoutTheBinary) {
  Shell("cp '" + Scenario("").front() + "' program");
  Execute(
      {kCli, "run", "-o", "a.json", "-o", "a.txt", "-o", "a.dot", "--", "./program", "inversion"});
  Shell("rm program");
  const Result shown = Execute({kCli, "show", "a.json", "-o", "b.json"});
  EXPECT_EQ(shown.status, 66);
  EXPECT_THAT(shown.out, HasSubstr(LineOf("open_ledger")));
  EXPECT_EQ(shown.out, Contents("a.txt"));
  EXPECT_EQ(Contents("b.json"), Contents("a.json"));
  EXPECT_EQ(Execute({kCli, "show", "--format", "dot", "a.json"}).out, Contents("a.dot"));
  EXPECT_THAT(Execute({kCli, "show", "--all-frames", "a.json"}).out, HasSubstr("std::mutex::lock"));
}

TEST(Show, MergesSeveralReports) {
  Execute(Words{kCli, "run", "-o", "a.json", "--"} + Scenario("call_under_lock"));
  Execute(Words{kCli, "run", "-o", "b.json", "--"} + Scenario("inversion"));
  const Outcome merged =
      WithReport(Execute({kCli, "show", "a.json", "b.json", "b.json", "-o", "report.json"}));
  ASSERT_THAT(merged.kinds, ElementsAre("deadlock", "lock-held-dispatch"));
  EXPECT_EQ(merged.report.findings.front().count, 2U);
  EXPECT_THAT(merged.out,
              testing::AllOf(HasSubstr(LineOf("open_ledger")), HasSubstr(LineOf("save_locks"))));
}

TEST(Show, OpensAReportFromALaterReleaseAndLosesNothing) {
  const std::string sample = SOURCE_DIR "/tests/samples/report-v1.json";
  Save("later.json",
       absl::StrReplaceAll(Contents(sample), {{R"("kind": "deadlock")", R"("kind": "livelock")"},
                                              {R"("severity": "error")", R"("severity": "fatal")"},
                                              {R"("kind": "mutex")", R"("kind": "seqlock")"}}));
  const Result shown = Execute({kCli, "show", "later.json", "-o", "again.json", "-o", "page.html"});
  EXPECT_EQ(shown.status, 66) << shown.err;
  EXPECT_THAT(
      shown.out,
      testing::AllOf(HasSubstr("deadlock between 2 threads in bank"),
                     HasSubstr("waits for seqlock audit_mu"), HasSubstr("[livelock, proven"),
                     testing::ContainsRegex("note: [^\n]*\"livelock\"[^\n]*use a newer release")));
  EXPECT_THAT(Contents("page.html"), HasSubstr("livelock · proven"));
  EXPECT_EQ(Execute({kCli, "show", "again.json"}).out, shown.out);
  EXPECT_EQ(Execute({kCli, "show", "--gen-suppressions", "later.json"}).out, shown.out);

  const Outcome merged = WithReport(Execute({kCli, "show", "again.json", sample, "later.json", "-o",
                                             "report.json", "-o", "merged.json"}));
  ASSERT_THAT(merged.kinds, ElementsAre("livelock", "deadlock"));
  EXPECT_EQ(merged.report.findings.front().count, 2U);
  EXPECT_THAT(Contents("merged.json"), testing::AllOf(HasSubstr(R"("severity": "fatal")"),
                                                      HasSubstr(R"("kind": "seqlock")")));
  EXPECT_EQ(Execute({kCli, "show", "--baseline", "again.json", "later.json"}).status, 0);

  Save("wrong.json",
       absl::StrReplaceAll(Contents(sample), {{R"("kind": "deadlock")", R"("kind": 7)"}}));
  ExpectRefusal(Execute({kCli, "show", "wrong.json"}), "\"kind\" has a bad value", "copy it again");
}

TEST(Dot, SetsTheCycleApartAndGroupsVictims) {
  Watch(Scenario("inversion_with_victims"), {"-o", "graph.dot"});
  const Result plain = Execute({"dot", "-Tplain", "graph.dot"});
  ASSERT_EQ(plain.status, 0) << plain.err;
  EXPECT_THAT(plain.out, testing::ContainsRegex("teller[^\n]* box #c62828"));
  EXPECT_THAT(plain.out, testing::ContainsRegex("mutex ledger_mu[^\n]* ellipse #c62828"));
  EXPECT_THAT(plain.out, testing::ContainsRegex("3 threads [^\n]*viewer[^\n]* box #607d8b"));
  EXPECT_THAT(plain.out, HasSubstr(LineOf("reconcile_waits")));
}

TEST(Names, StayTextInEveryFormat) {
  const Outcome outcome =
      Watch(Scenario("hostile_thread_names"), {"-o", "graph.dot", "-o", "saved.json"});
  EXPECT_THAT(outcome.err, HasSubstr("a\"b\\\\x0a\\x1b[31m"));
  EXPECT_THAT(outcome.err, HasSubstr("<b>&amp;\\xff"));
  EXPECT_EQ(Execute({"python3", "-m", "json.tool", "saved.json"}).status, 0);
  const Result svg = Execute({"dot", "-Tsvg", "graph.dot"});
  EXPECT_THAT(svg.err, IsEmpty());
  EXPECT_THAT(svg.out, HasSubstr("&lt;b&gt;&amp;amp;\\xff"));
}

TEST(Names, OfLocksObjectsAndFilesStayTextToo) {
  const std::string file = "<i>\"\x1b\n\xff&\uffff";
  std::filesystem::copy_file(Scenario("").front(), Scratch() + "/" + file);
  Execute({kCli, "run", "--all-frames", "--gen-suppressions", "-o", "a.json", "-o", "a.txt", "-o",
           "a.dot", "-o", "a.svg", "-o", "a.sarif", "-o", "page.html", "--", "./" + file,
           "hostile_names"});
  Save("check.py", R"(
import json, re, xml.etree.ElementTree
for name in ("a.json", "a.txt", "a.dot", "a.svg", "a.sarif", "page.html"):
    text = open(name, encoding="utf-8").read()
    assert "onerror" in text and not re.search("[\0-\x09\x0b-\x1f]", text), name
assert "<img" in json.load(open("a.json"))["snapshot"]["objects"][0]["name"]
caption = json.load(open("a.sarif"))["runs"][0]["results"][0]["relatedLocations"][0]["message"]["text"]
assert "\\[a\\](1){{0}}" in caption, caption
assert "<img" in "".join(xml.etree.ElementTree.parse("a.svg").getroot().itertext()))");
  const Result checked = Execute({"/usr/bin/python3", "check.py"});
  EXPECT_EQ(checked.status, 0) << checked.err;
  ExpectPageWorks("hostile_names");
}

TEST(Graphviz, IsNeededForSvgButNotForHtml) {
  const Words without = {"env", "PATH=/nowhere", kCli, "run"};
  ExpectRefusal(Execute(without + Words{"-o", "a.svg", "/bin/echo", "started"}), "Graphviz",
                "install the package graphviz");
  EXPECT_EQ(Execute(without + Words{"-o", "page.html", BUILD_DIR "/examples/bank"}).status, 66);
  ExpectPageWorks("no_graphviz");
}

TEST(AttachPreloaded, ShowsAHealthyProcessAndLeavesItRunning) {
  Command program(Preloaded() + Scenario("healthy_with_a_queue"));
  ASSERT_TRUE(program.Prints("ready"));
  const Outcome outcome = Attach({program.id(), "-o", "graph.dot"});
  ExpectReport(outcome, {.mentions = {"3 threads \"idle\"", "waits for mutex config_mu",
                                      "@healthy_holder", "no findings"}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(Contents("graph.dot"), testing::ContainsRegex("awaited by nobody[^\n]*3 threads"));
  EXPECT_EQ(program.Finish().status, 0);
}

TEST(AttachPreloaded, SaysWhereTheLocksOfADeadlockWereTaken) {
  const Command program(Preloaded("on-deadlock=wait") + Scenario("inversion", "O0"));
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  const Outcome outcome = Attach({program.id()});
  ExpectReport(outcome, {.kind = "deadlock", .mentions = {"@open_ledger", "@deposit_waits"}});
  EXPECT_EQ(outcome.status, 66);
}

}  // namespace
}  // namespace waitgraph::test
