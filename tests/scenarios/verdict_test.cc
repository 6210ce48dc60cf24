// A run that was cut short, or not wholly seen, never passes for a clean one.
#include "libwaitgraph/model/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/report/json.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

using testing::Contains;

constexpr char kIdler[] = BUILD_DIR "/tests/scenarios/programs/verdict/idler";

Words RunWithReport(const Words& options = {}) {
  return Words{kCli, "run", "-o", "report.json"} + options + Words{"--"};
}

Words WithoutCalls(const std::vector<long>& numbers) {
  return {BUILD_DIR "/tests/scenarios/programs/verdict/without_calls",
          fmt::format("{}", fmt::join(numbers, ","))};
}

Words WithoutPidfd() { return WithoutCalls({SYS_pidfd_open, SYS_pidfd_send_signal}); }

// A new PID namespace, which still has our /proc. The shell is its process 1.
Words WithForeignProc() {
  return {"unshare", "-rpf", "--kill-child", "sh", "-c", "\"$@\"; exit $?", "sh"};
}

// Their kinds.
Words GapsOf(const Report& saved) {
  Words kinds;
  for (const BlindSpot& spot : saved.snapshot.blind_spots) {
    if (IsGap(spot)) kinds.push_back(spot.name);
  }
  return kinds;
}

Words GapsInTheFile() { return GapsOf(ParseJsonReport(Contents("report.json")).value()); }

// Until the idler below `command` has waited for longer than a passing wait lasts.
void AwaitIdler(const Command& command, pid_t idler) {
  ASSERT_TRUE(command.Prints("ready"));
  ASSERT_TRUE(AwaitStandstill(idler));
  std::this_thread::sleep_for(std::chrono::milliseconds(150));
}

void AwaitIdlerOfRun(const Command& run) {
  ASSERT_TRUE(run.Prints("ready"));
  AwaitIdler(run, ThisMachine().ChildrenOf(run.pid()).at(0));
}

TEST(Verdicts, AHealthyScriptIsCleanAndSilent) {
  const Words script{"sh", "-c", "true | cat; (sleep 1000 & kill $!); /bin/true & exit 3"};
  const Outcome outcome = Watch(script, {"--fail-if-blind"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(VerdictOf(outcome.report), Verdict::kClean);
  const Outcome preloaded = WatchPreloaded({"sh", "-c", "true | cat"}, "fail_if_blind");
  EXPECT_EQ(preloaded.status, 0);
  EXPECT_EQ(preloaded.err, "");
  EXPECT_EQ(VerdictOf(preloaded.report), Verdict::kClean);
}

TEST(Verdicts, FailIfBlindGives125UnlessThereAreFindings) {
  const Words unseen = Scenario("exit_with_3", "static");
  EXPECT_EQ(Execute(RunWithReport() + unseen).status, 3);
  EXPECT_THAT(GapsInTheFile(), ElementsAre("static-program"));
  EXPECT_EQ(Execute({kCli, "show", "report.json"}).status, 0);
  const Result shown = Execute({kCli, "show", "--fail-if-blind", "report.json"});
  EXPECT_EQ(shown.status, 125);
  EXPECT_THAT(shown.err, HasSubstr("--fail-if-blind: scenarios-static is statically linked"));
  EXPECT_EQ(Watch(unseen, {"--fail-if-blind"}).status, 125);
  EXPECT_EQ(Watch(Scenario("inversion", "static"), {"--fail-if-blind", "--timeout", "1.5"}).status,
            66);
}

TEST(CutShort, ASignalToRunOrToItsGroupKeepsTheHang) {
  for (const auto& [signal, is_for_group] : {std::pair(SIGTERM, false),
                                             {SIGTERM, true},
                                             {SIGINT, true},
                                             {SIGHUP, false},
                                             {SIGQUIT, false}}) {
    Command run(RunWithReport() + Words{kIdler});
    AwaitIdlerOfRun(run);
    kill(is_for_group ? -run.pid() : run.pid(), signal);
    const Outcome outcome = WithReport(run.Finish());
    EXPECT_EQ(outcome.status, 66) << signal;
    EXPECT_THAT(outcome.kinds, ElementsAre("stall")) << signal;
    EXPECT_THAT(outcome.err, HasSubstr("AwaitJob")) << signal;
    EXPECT_THAT(GapsOf(outcome.report), ElementsAre("cut-short")) << signal;
  }
}

TEST(CutShort, AHangBelowAScriptIsKept) {
  Command run(RunWithReport() + Words{"sh", "-c", std::string(kIdler) + "; true"});
  AwaitIdlerOfRun(run);
  kill(-run.pid(), SIGTERM);
  EXPECT_THAT(WithReport(run.Finish()).kinds, ElementsAre("stall"));
}

TEST(CutShort, AProgramThatWasNotHungDiesOfTheSignalAndIsIncomplete) {
  Command run(RunWithReport() + Words{"sh", "-c", "echo ready; exec sleep 1000"});
  ASSERT_TRUE(run.Prints("ready"));
  kill(run.pid(), SIGTERM);
  const Outcome outcome = WithReport(run.Finish());
  EXPECT_EQ(outcome.status, -SIGTERM);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(VerdictOf(outcome.report), Verdict::kIncomplete);
  EXPECT_THAT(GapsOf(Watch({"sh", "-c", "kill -SEGV $$"}).report), ElementsAre("cut-short"));
}

TEST(CutShort, AServerThatTakesTheSignalWellIsCleanAndSilent) {
  for (const char* mode : {"handles", "awaits"}) {
    for (const int sign : {1, -1}) {
      Command run(RunWithReport() + Words{kIdler, mode});
      AwaitIdlerOfRun(run);
      kill(sign * run.pid(), SIGTERM);
      const Outcome outcome = WithReport(run.Finish());
      EXPECT_EQ(outcome.status, 0) << mode;
      EXPECT_EQ(outcome.err, "") << mode;
      EXPECT_EQ(VerdictOf(outcome.report), Verdict::kClean) << mode;
    }
  }
}

TEST(CutShort, APreloadKeepsTheHangToo) {
  Command idler(Preloaded("output=report.json") + Words{kIdler});
  AwaitIdler(idler, idler.pid());
  kill(idler.pid(), SIGTERM);
  ASSERT_TRUE(Eventually([] { return GapsInTheFile() == Words{"cut-short"}; }));
  const Outcome outcome = WithReport(idler.Finish());
  EXPECT_EQ(outcome.status, -SIGTERM);
  EXPECT_THAT(outcome.kinds, ElementsAre("stall"));
}

TEST(CutShort, ASuppressedStallAtTheTimeoutIsNotClean) {
  Save("rules", "stall:AwaitJob\n");
  const Outcome outcome = Watch({kIdler}, {"--timeout", "0.3", "--suppressions", "rules"});
  EXPECT_EQ(VerdictOf(outcome.report), Verdict::kIncomplete);
}

TEST(KilledMonitor, LeavesNoEarlierReportInPlace) {
  const Words run = RunWithReport({"-o", "r.txt", "-o", "r.sarif"});
  ASSERT_EQ(Execute(run + Words{"true"}).status, 0);
  EXPECT_EQ(Execute(run + Words{"sh", "-c", "kill -KILL $PPID"}).status, -SIGKILL);
  EXPECT_THAT(GapsInTheFile(), ElementsAre("unfinished"));
  EXPECT_THAT(Contents("r.txt"), HasSubstr("no findings in what could be seen"));
  EXPECT_THAT(Contents("r.sarif"), HasSubstr("\"executionSuccessful\": false"));

  ASSERT_EQ(Execute(run + Words{"true"}).status, 0);
  EXPECT_THAT(Execute(Preloaded("output=report.json") + Words{"cat", "report.json"}).out,
              HasSubstr("\"kind\": \"unfinished\""));
  EXPECT_THAT(GapsInTheFile(), IsEmpty());
}

TEST(KilledMonitor, LeavesABaselineThatItWasToReplace) {
  ASSERT_EQ(Execute(RunWithReport() + Scenario("opposite_orders")).status, 66);
  const Words run = RunWithReport({"--baseline", "report.json"});
  Execute(run + Words{"sh", "-c", "kill -KILL $PPID"});
  EXPECT_EQ(Execute(run + Scenario("opposite_orders")).status, 0);
  EXPECT_THAT(Contents("report.json"), HasSubstr("\"new\": false"));
}

void ExpectFindingsAndEndings(const Words& prefix) {
  const Words below_a_script{"sh", "-c", "\"$@\"; true", "sh"};
  const auto kinds = [&](const Words& options, const Words& command) {
    return WithReport(Execute(prefix + RunWithReport(options) + command)).kinds;
  };
  EXPECT_THAT(kinds({"--grace", "0.1"}, below_a_script + Scenario("inversion")),
              ElementsAre("deadlock"));
  EXPECT_THAT(kinds({}, Scenario("opposite_orders")), ElementsAre("lock-order"));
  EXPECT_THAT(kinds({"--timeout", "0.5"}, below_a_script + Words{kIdler}), ElementsAre("stall"));
}

TEST(WithoutPidfd, NothingIsLost) {
  ExpectFindingsAndEndings(WithoutPidfd());
  EXPECT_EQ(VerdictOf(WithReport(Execute(WithoutPidfd() + RunWithReport() + Words{"true"})).report),
            Verdict::kClean);
  const Outcome preloaded =
      WithReport(Execute(WithoutPidfd() + Preloaded("output=report.json") + Scenario("inversion")));
  EXPECT_EQ(preloaded.status, -SIGABRT);
  EXPECT_THAT(preloaded.kinds, ElementsAre("deadlock"));
}

class ForeignProc : public testing::Test {
  void SetUp() override {
    if (Execute(WithForeignProc() + Words{"true"}).status != 0) GTEST_SKIP() << "no namespaces";
  }
};

TEST_F(ForeignProc, TheLedgerAloneShowsHangs) { ExpectFindingsAndEndings(WithForeignProc()); }

TEST_F(ForeignProc, IsAGapAlsoUnderAPreload) {
  const Outcome outcome = WithReport(
      Execute(WithForeignProc() + Preloaded("output=report.json:fail-if-blind") + Words{"true"}));
  EXPECT_EQ(outcome.status, 125);
  EXPECT_THAT(GapsOf(outcome.report), ElementsAre("foreign-proc"));
}

TEST_F(ForeignProc, WithoutPidfdOnlyTheCommandItselfIsSignalled) {
  const Outcome outcome =
      WithReport(Execute(WithForeignProc() + WithoutPidfd() + RunWithReport({"--timeout", "0.5"}) +
                         Words{"sh", "-c", std::string(kIdler) + "; true"}));
  EXPECT_EQ(outcome.status, 66);
  EXPECT_THAT(GapsOf(outcome.report), Contains("cannot-end"));
}

TEST(FailingCalls, TheCommandRunsAndAnInversionIsNeverPassedAsClean) {
  for (const long call :
       {SYS_socket, SYS_bind, SYS_getrandom, SYS_signalfd4, SYS_rt_sigtimedwait, SYS_pipe2,
        SYS_ppoll, SYS_getdents64, SYS_fchmod, SYS_pidfd_send_signal}) {
    const Words run = WithoutCalls({call}) + RunWithReport({"--fail-on", "never"});
    EXPECT_EQ(Execute(run + Scenario("exit_with_3")).status, 3) << call;
    const Outcome outcome =
        WithReport(Execute(run + Words{"sh", "-c", Quoted(Scenario("opposite_orders"))}));
    EXPECT_NE(VerdictOf(outcome.report), Verdict::kClean) << call;
  }
}

TEST(Streams, AnInheritedPipeEndsWhenTheCommandClosesIt) {
  const std::string command = "sh -c 'exec 3>&-; exec sleep 1000' 3>&1 >/dev/null";
  for (const Words& prefix : {Words{kCli, "run", "--"}, Preloaded()}) {
    const Command shell(
        {"sh", "-c", "(exec " + Quoted(prefix) + command + ") | (cat; echo ended)"});
    EXPECT_TRUE(shell.Prints("ended"));
  }
}

// The shell holds the pipe open for reading, and never reads.
Words WithFullStderr() {
  return {"sh", "-c",
          "mkfifo pipe; exec 3<>pipe; dd if=/dev/zero of=pipe oflag=nonblock 2>/dev/null; "
          "exec \"$@\" 2>&3",
          "sh"};
}

TEST(Streams, TheTimeoutWorksWhileStderrIsFull) {
  const Outcome outcome =
      WithReport(Execute(WithFullStderr() + RunWithReport({"--timeout", "0.3"}) + Words{kIdler}));
  EXPECT_EQ(outcome.status, 66);
  EXPECT_THAT(outcome.kinds, ElementsAre("stall"));
}

TEST(Streams, SigtermWorksWhileStderrIsFull) {
  Command run(WithFullStderr() + RunWithReport({"--on-deadlock", "wait"}) + Scenario("inversion"));
  ASSERT_TRUE(
      Eventually([] { return Contents("report.json").find("deadlock") != std::string::npos; }));
  kill(run.pid(), SIGTERM);
  EXPECT_EQ(run.Finish().status, 66);
}

TEST(Streams, ALateReaderOfStderrLosesNothing) {
  Command run(WithFullStderr() + RunWithReport() + Scenario("inversion"));
  ASSERT_TRUE(
      Eventually([] { return Contents("report.json").find("deadlock") != std::string::npos; }));
  EXPECT_THAT(Shell("tr -d '\\0' < pipe").out, HasSubstr("ending process"));
  EXPECT_EQ(run.Finish().status, 66);
}

TEST(Inputs, RunningOutOfMemoryIsOurFailure) {
  std::string rows;
  for (int i = 0; i < 2'000'000; ++i) rows += "{},";
  Save("big.json",
       R"({"format_version": 1, "findings": [], "snapshot": {"actors": [)" + rows + "{}]}}");
  ExpectRefusal(Shell("ulimit -d 60000; exec " + Quoted({kCli, "show", "big.json"})),
                "out of memory", "raise the limit");
}

TEST(Inputs, AreNeverOverwrittenByAReport) {
  const std::string rules = "lock-order:nothing\n";
  Save("rules.txt", rules);
  ASSERT_EQ(Execute(RunWithReport() + Words{"true"}).status, 0);
  Shell("ln -s rules.txt soft.json; ln rules.txt hard.txt; ln -s report.json report.txt");
  for (const std::string output : {"./rules.txt", "soft.json", "hard.txt"}) {
    for (const Words& command :
         {Words{kCli, "run", "-o", output, "--suppressions", "rules.txt", "true"},
          Words{kCli, "show", "--suppressions", "rules.txt", "-o", output, "report.json"},
          Preloaded("output=" + output + ":suppressions=rules.txt") + Words{"true"}}) {
      ExpectRefusal(Execute(command), "would overwrite the input rules.txt", "another file");
    }
  }
  EXPECT_EQ(Contents("rules.txt"), rules);
  EXPECT_EQ(Execute({kCli, "show", "report.json", "-o", "report.txt"}).status, 125);
  EXPECT_EQ(Execute({kCli, "show", "report.json", "-o", "report.json"}).status, 0);
}

}  // namespace
}  // namespace waitgraph::test
