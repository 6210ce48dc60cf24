// What a team's CI needs: suppressions, baselines, the names of tests, SARIF and colour.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

constexpr char kSuite[] = BUILD_DIR "/tests/scenarios/programs/suite";

Words TwoWarnings() {
  return {"sh", "-c",
          Quoted(Scenario("call_under_lock")) + ";" + Quoted(Scenario("mutex_over_a_call"))};
}

TEST(Suppressions, AreCountedAndTheUnusedOnesListed) {
  Save("rules", "lock-held-dispatch:SaveDoc*\nlock-order:Gone\n");
  const Outcome outcome = Watch(TwoWarnings(), {"--suppressions", "rules"});
  ExpectReport(outcome, {.kind = "lock-held-dispatch",
                         .mentions = {"cart_mu", "!document_mu",
                                      "suppressed 1 finding by lock-held-dispatch:SaveDoc*",
                                      "nothing matched the suppression lock-order:Gone"}});
  EXPECT_EQ(outcome.report.suppressions.at(0).count, 1U);
}

TEST(Suppressions, ThatAreGeneratedSilenceTheirFindings) {
  const Outcome first = Watch(TwoWarnings(), {"--gen-suppressions", "-o", "saved.json"});
  std::string rules;
  for (const std::string_view line : Lines(first.err)) {
    if (line.starts_with("lock-held-dispatch:")) rules += std::string(line) + "\n";
  }
  Save("rules", rules);
  EXPECT_EQ(Watch(TwoWarnings(), {"--suppressions", "rules"}).status, 0) << rules;
  EXPECT_EQ(WatchPreloaded(TwoWarnings(), "suppressions=rules").status, 0);
  EXPECT_EQ(Execute({kCli, "show", "--suppressions", "rules", "saved.json"}).status, 0);
}

TEST(Suppressions, OfThreadSanitizerSilenceLockOrders) {
  Save("tsan.supp",
       "# From ThreadSanitizer.\nrace:Foo\ncalled_from_lib:libx.so\ndeadlock:suite.cc\n");
  const Outcome outcome =
      Watch({kSuite, "--gtest_filter=*Inverts"}, {"--suppressions", "tsan.supp"});
  ExpectReport(outcome, {.mentions = {"suppressed 1 finding by deadlock:suite.cc", "!race"}});
  EXPECT_EQ(outcome.status, 0);
}

TEST(Suppressions, LeaveAHangToTheTimeout) {
  Save("rules", "deadlock:audit_mu\n");
  const Outcome outcome =
      Watch(Scenario("inversion"), {"--suppressions", "rules", "--timeout", "2"});
  ExpectReport(outcome, {.mentions = {"suppressed 1 finding", "ending process"}});
  EXPECT_EQ(outcome.status, 137);
}

TEST(Suppressions, BadFilesAreRefusedBeforeTheProgramStarts) {
  const auto run = [](const std::string& file) {
    return Execute({kCli, "run", "--suppressions", file, "--", "echo", "started"});
  };
  Save("typo", "\n# comment\r\ndeadlok:Foo\n");
  ExpectRefusal(run("typo"), "line 3", "KIND:PATTERN");
  ExpectRefusal(run("missing"), "cannot be read", "KIND:PATTERN");
  ExpectRefusal(run("/dev/zero"), "over 1 MiB", "KIND:PATTERN");
  Shell("truncate -s 20G huge.json");
  ExpectRefusal(Execute({kCli, "show", "huge.json"}), "over 512 MiB", "FILE.json");
}

TEST(Baseline, FailsOnlyOnNewFindings) {
  Watch(Scenario("call_under_lock"), {"-o", "old.json"});
  const Outcome same = Watch(Scenario("call_under_lock"), {"--baseline", "old.json"});
  ExpectReport(same, {.kind = "lock-held-dispatch", .mentions = {"known warning"}});
  EXPECT_EQ(same.status, 0);
  const Outcome more = Watch(TwoWarnings(), {"--baseline", "old.json", "-o", "new.json"});
  EXPECT_THAT(more.err, HasSubstr("of which the baseline has 1"));
  EXPECT_EQ(more.status, 66);
  EXPECT_EQ(Execute({kCli, "show", "--baseline", "new.json", "new.json"}).status, 0);
  ExpectRefusal(Execute({kCli, "run", "--baseline", kShim, "true"}), "neither a waitgraph report",
                "-o FILE.json");
}

TEST(TestNames, OfGoogleTestCases) {
  const Outcome outcome = Watch({kSuite});
  ASSERT_THAT(outcome.kinds, ElementsAre("deadlock", "lock-order"));
  EXPECT_THAT(outcome.report.findings[0].tests, ElementsAre("Cache.Hangs"));
  EXPECT_THAT(outcome.report.findings[1].tests, ElementsAre("Cache.Inverts"));
  EXPECT_THAT(outcome.err, HasSubstr("in test Cache.Hangs"));
}

TEST(TestNames, OfCTestTestsBehindScriptsAndInOtherFolders) {
  Shell("mkdir -p tree/inner");
  Save("tree/CTestTestfile.cmake", "subdirs(\"inner\")\n");
  Save("tree/inner/wrapper.sh", "#!/bin/sh\n" + Quoted(Scenario("call_under_lock")) + "\ntrue\n");
  Save("tree/inner/CTestTestfile.cmake",
       fmt::format("add_test([=[saves (twice)]=] \"{0}/tree/inner/wrapper.sh\" \"a b\")\n"
                   "add_test(again \"{0}/tree/inner/wrapper.sh\" \"c\")\n"
                   "set_tests_properties(again PROPERTIES WORKING_DIRECTORY \"/\")\n",
                   Scratch()));
  Shell("chmod +x tree/inner/wrapper.sh");
  EXPECT_THAT(Watch({"ctest", "--test-dir", "tree"}).report.findings.at(0).tests,
              ElementsAre("saves (twice)", "again"));
}

nlohmann::json SarifResult(const Words& options) {
  Watch(Scenario("inversion"), options + Words{"-o", "out.sarif"});
  const nlohmann::json sarif = nlohmann::json::parse(Contents("out.sarif"));
  EXPECT_EQ(sarif.at("version"), "2.1.0");
  const nlohmann::json& run = sarif.at("runs").at(0);
  const nlohmann::json& result = run.at("results").at(0);
  EXPECT_EQ(
      run.at("tool").at("driver").at("rules").at(result.at("ruleIndex").get<size_t>()).at("id"),
      result.at("ruleId"));
  for (const nlohmann::json& rule : run.at("tool").at("driver").at("rules")) {
    for (const char* needed_by_github : {"shortDescription", "fullDescription", "help"})
      EXPECT_NE(rule.at(needed_by_github).at("text"), "");
  }
  EXPECT_NE(result.at("partialFingerprints").at("primaryLocationLineHash"), "");
  return result;
}

TEST(Sarif, HasRelativePathsAndStableFingerprints) {
  const nlohmann::json first = SarifResult({"--source-root", SOURCE_DIR, "-o", "old.json"});
  const nlohmann::json& place = first.at("locations").at(0).at("physicalLocation");
  EXPECT_EQ(first.at("level"), "error");
  EXPECT_EQ(place.at("artifactLocation").at("uri"), "tests/scenarios/programs/locks.cc");
  EXPECT_EQ("locks.cc:" + place.at("region").at("startLine").dump(), LineOf("deposit_waits"));
  EXPECT_EQ(first.at("relatedLocations").size(), 4U);
  const nlohmann::json second =
      SarifResult({"--source-root", SOURCE_DIR "/tests", "--baseline", "old.json"});
  EXPECT_EQ(second.at("partialFingerprints"), first.at("partialFingerprints"));
  EXPECT_EQ(second.at("baselineState"), "unchanged");
  EXPECT_THAT(second.at("locations").dump(), HasSubstr("\"scenarios/programs/locks.cc\""));
}

TEST(Sarif, FindsTheRepository) {
  Shell("mkdir -p '.git' 'my src' out && cp '" SOURCE_DIR
        "/examples/bank.cc' 'my src' && cd out && g++ -std=c++20 -g '../my src/bank.cc' -o bank");
  Execute({"env", "-C", "out", kCli, "run", "-o", "out.sarif", "./bank"});
  EXPECT_THAT(Contents("out/out.sarif"), HasSubstr("\"uri\": \"my%20src/bank.cc\""));
}

TEST(Colour, FollowsTheTerminalAndNoColor) {
  Watch(Scenario("inversion"), {"-o", "saved.json"});
  const auto on_terminal = [](const std::string& settings, const Words& command) {
    return Execute({"script", "-qec", "env -u NO_COLOR " + settings + " " + Quoted(command),
                    "/dev/null"})
        .out;
  };
  const Words show = {kCli, "show", "-o", "copy.txt", "saved.json"};
  EXPECT_THAT(on_terminal("TERM=xterm", show), HasSubstr("\x1b[1;31mwaitgraph: deadlock"));
  EXPECT_THAT(Contents("copy.txt"), Not(HasSubstr("\x1b")));
  EXPECT_THAT(on_terminal("TERM=xterm", Words{kCli, "run"} + Scenario("call_under_lock")),
              HasSubstr("\x1b[1;33m"));
  EXPECT_THAT(on_terminal("TERM=xterm NO_COLOR=1", show), Not(HasSubstr("\x1b")));
  EXPECT_THAT(on_terminal("TERM=dumb", show), Not(HasSubstr("\x1b")));
  EXPECT_THAT(Execute(Words{"env", "TERM=xterm"} + show).out, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace waitgraph::test
