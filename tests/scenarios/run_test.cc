// `run` and the bare preload as seen from outside: statuses, streams, signals and process trees.
#include <csignal>
#include <filesystem>

#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

TEST(Run, PassesStreamsArgumentsAndStatusThrough) {
  Command run(
      {kCli, "run", "--", "sh", "-c", "cat; echo \"$@\" >&2; exit 7", "sh", "-o", "--", "a b"});
  run.Send("input");
  const Result result = run.Finish();
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.out, "input");
  EXPECT_EQ(result.err, "-o -- a b\n");
}

TEST(Run, NeedsNoSeparatorBeforeAPlainCommand) {
  EXPECT_EQ(Execute({kCli, "run", "--timeout", "60", "echo", "-n", "word"}).out, "word");
}

TEST(Run, ForwardsSignalsAndDiesAsTheCommandDid) {
  Command run({kCli, "run", "--", "sh", "-c",
               "trap 'echo got it' USR1; echo ready; while :; do read x; done"});
  ASSERT_TRUE(run.Prints("ready"));
  kill(run.pid(), SIGUSR1);
  ASSERT_TRUE(run.Prints("got it"));
  kill(run.pid(), SIGTERM);
  EXPECT_EQ(run.Finish().status, -SIGTERM);
}

TEST(Run, LeavesTheTerminalAndItsInterruptToTheCommand) {
  Save("child.py", R"(
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("foreground", os.tcgetpgrp(0) == os.getpgrp(), flush=True)
signal.sigwait([signal.SIGINT])
sys.exit(5))");
  Save("terminal.py", R"(
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], [sys.argv[1], "run", "--", sys.executable, "child.py"])
seen = b""
while b"\n" not in seen:
    seen += os.read(terminal, 100)
os.write(terminal, b"\x03")
print(seen.decode().strip(), os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))");
  EXPECT_EQ(Execute({"/usr/bin/python3", "terminal.py", kCli}).out, "foreground True 5\n");
}

TEST(Run, EndsOnlyTheDeadlockedTestUnderCtest) {
  const std::string program = Scenario("").front();
  Save("CTestTestfile.cmake", "add_test(hangs \"" + program + "\" inversion)\nadd_test(passes \"" +
                                  program + "\" calls_without_locks)\n");
  const Outcome outcome = Watch({"ctest"});
  EXPECT_THAT(outcome.kinds, ElementsAre("deadlock"));
  EXPECT_THAT(outcome.out, HasSubstr("50% tests passed, 1 tests failed out of 2"));
  EXPECT_THAT(outcome.report.findings.at(0).tests, ElementsAre("hangs"));
  EXPECT_EQ(outcome.status, 66);
}

TEST(Run, CountsOneBugInSeveralProcessesOnce) {
  const std::string once = Quoted(Scenario("inversion"));
  const Outcome outcome = Watch({"sh", "-c", once + "; exec " + once});
  ASSERT_THAT(outcome.kinds, ElementsAre("deadlock"));
  EXPECT_EQ(outcome.report.findings.front().count, 2U);
}

TEST(Run, FailsOnlyAtTheChosenSeverity) {
  EXPECT_EQ(Watch(Scenario("call_under_lock"), {"--fail-on", "error"}).status, 0);
  EXPECT_EQ(Watch(Scenario("self_join_ignored"), {"--fail-on", "error"}).status, 66);
  EXPECT_EQ(Watch(Scenario("self_join_ignored"), {"--fail-on", "never"}).status, 0);
  EXPECT_EQ(Watch(Scenario("relock"), {"--fail-on=never"}).status, 128 + SIGKILL);
  EXPECT_EQ(Watch(Scenario("relock"), {"--fail-on=never", "--on-deadlock=abort"}).status,
            128 + SIGABRT);
}

TEST(Run, CanLeaveADeadlockStanding) {
  Command run(Words{kCli, "run", "--on-deadlock", "wait", "-o", "report.json", "--"} +
              Scenario("inversion"));
  ASSERT_TRUE(
      Eventually([] { return Contents("report.json").find("deadlock") != std::string::npos; }));
  const pid_t pid = WithReport({}).report.snapshot.processes.rows.at(0).pid;
  EXPECT_THAT(Attach({std::to_string(pid)}).kinds, ElementsAre("deadlock"));
  kill(run.pid(), SIGTERM);
  EXPECT_EQ(run.Finish().status, 66);
}

TEST(Run, WritesEveryFormatEvenWithNoFinding) {
  EXPECT_EQ(Watch({"true"},
                  {"-o", "a.txt", "-o", "a.dot", "-o", "a.svg", "-o", "a.html", "-o", "a.sarif"})
                .status,
            0);
  EXPECT_EQ(Contents("a.txt"), "waitgraph: no findings\n");
  EXPECT_THAT(Contents("a.svg"), HasSubstr("no findings"));
  EXPECT_THAT(Contents("a.html"), HasSubstr("no findings"));
  EXPECT_THAT(Contents("a.sarif"), HasSubstr("\"results\": []"));
  EXPECT_EQ(Execute({"dot", "-Tsvg", "a.dot"}).status, 0);
}

TEST(Preload, AbortsADeadlockWithTheReportComplete) {
  const Outcome outcome = WatchPreloaded(Scenario("inversion"));
  ExpectReport(outcome, {.kind = "deadlock", .mentions = {"@open_ledger"}});
  EXPECT_EQ(outcome.status, -SIGABRT);
}

TEST(Preload, ReportsASelfJoinBeforeTheAbort) {
  const Outcome outcome = WatchPreloaded(Scenario("last_owner_joins_itself"));
  ExpectReport(outcome, {.kind = "self-join", .mentions = {"~Service"}});
  EXPECT_EQ(outcome.status, -SIGABRT);
}

TEST(Preload, TurnsOnlyStatus0Into66) {
  const std::string warns = Quoted(Scenario("call_under_lock"));
  EXPECT_EQ(WatchPreloaded(Scenario("call_under_lock")).status, 66);
  EXPECT_EQ(WatchPreloaded({"sh", "-c", "exec " + warns}).status, 66);
  EXPECT_EQ(WatchPreloaded({"sh", "-c", warns + "; exit 0"}).status, 66);
  EXPECT_EQ(WatchPreloaded({"sh", "-c", warns + "; exit 3"}).status, 3);
  EXPECT_EQ(WatchPreloaded(Scenario("call_under_lock"), "fail_on=error").status, 0);
}

TEST(Preload, HidesItsMonitorFromWait) {
  EXPECT_EQ(WatchPreloaded(Scenario("sees_no_descriptor_thread_or_child")).status, 0);
  const Result result = Execute(Words{"env", std::string("SHIM=") + kShim} +
                                Scenario("preloads_itself_as_subreaper"));
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST(Preload, DoesNotHoldAPipeOpenForADaemon) {
  const std::string daemon = "sh -c 'sleep 1000 >/dev/null 2>&1 </dev/null & echo started'";
  EXPECT_EQ(Shell(Quoted(Preloaded()) + daemon + " 2>&1 | cat").out, "started\n");
}

TEST(Shim, NeedsOnlyLibcAndLibgcc) {
  const std::string libraries = Execute({"ldd", kShim}).out;
  EXPECT_THAT(libraries, HasSubstr("libc.so"));
  EXPECT_THAT(libraries, Not(HasSubstr("libstdc++")));
  EXPECT_THAT(Execute({"nm", "-D", "-u", kShim}).out, Not(HasSubstr("alloc")));
  EXPECT_EQ(Execute({kCli, "shim-path"}).out, std::filesystem::canonical(kShim).string() + "\n");
}

}  // namespace
}  // namespace waitgraph::test
