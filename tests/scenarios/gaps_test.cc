// What the monitor fails to read, or sees only die, leaves a gap.
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "libwaitgraph/model/verdict.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

constexpr char kFrozenIdler[] = BUILD_DIR "/tests/scenarios/programs/verdict/idler";

Words RunAndSave() { return {kCli, "run", "-o", "report.json", "--grace", "50", "--"}; }

bool HasGap(const Outcome& outcome, const std::string& kind) {
  return std::ranges::count(outcome.report.snapshot.blind_spots, kind, &BlindSpot::name) > 0;
}

// A script starts the helper, signals it once its waits count as long, and then exits.
Outcome KillHelper(const Words& way, const Words& helper, const std::string& signal, int status) {
  Command run(way + Words{"sh", "-c",
                          Quoted(helper) + " & echo $! >pid; echo saved; read go; kill -" + signal +
                              " $!; wait $! 2>/dev/null; exit " + std::to_string(status)});
  EXPECT_TRUE(run.Prints("ready") && run.Prints("saved") &&
              AwaitStandstill(std::stoi(Contents("pid"))));
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));
  return WithReport(run.Finish());
}

TEST(KilledDescendant, ThatWasFrozenLeavesAGapButFailsNothing) {
  const Outcome outcome = KillHelper(RunAndSave(), {kFrozenIdler}, "TERM", 0);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(VerdictOf(outcome.report), Verdict::kIncomplete);
  EXPECT_TRUE(HasGap(outcome, "killed-while-blocked"));
}

TEST(KilledDescendant, IsNamedIfTheCommandFails) {
  const Outcome outcome = KillHelper(RunAndSave(), {kFrozenIdler}, "KILL", 124);
  EXPECT_EQ(outcome.status, 124);
  EXPECT_THAT(outcome.err, HasSubstr("note: idler was killed"));
}

TEST(KilledDescendant, LeavesAGapUnderAPreload) {
  const Outcome outcome = KillHelper(Preloaded("output=report.json"), {kFrozenIdler}, "TERM", 0);
  EXPECT_TRUE(HasGap(outcome, "killed-while-blocked"));
}

TEST(KilledDescendant, ThatTakesTheSignalWellOrAwaitsInputIsClean) {
  for (const auto& [mode, signal] : {std::pair("handles", "TERM"), {"awaits", "KILL"}}) {
    const Outcome outcome = KillHelper(RunAndSave(), {kFrozenIdler, mode}, signal, 0);
    EXPECT_EQ(VerdictOf(outcome.report), Verdict::kClean) << mode;
  }
}

TEST(KilledDescendant, ThatReadItsOwnPipeIsCleanOnlyIfTheCommandSucceeds) {
  for (const std::string status : {"0", "1"}) {
    const std::string script = Quoted(Scenario("child_idles_on_a_pipe", "ending")) + "; exit ";
    Command run(RunAndSave() + Words{"sh", "-c", script + status});
    ASSERT_TRUE(run.Prints("suspected deadlock"));
    EXPECT_EQ(VerdictOf(WithReport(run.Finish()).report),
              status == "0" ? Verdict::kClean : Verdict::kIncomplete);
  }
}

class UnreadableProcFile : public testing::Test {
 protected:
  void SetUp() override {
    if (Execute({"unshare", "-m", "true"}).status != 0) GTEST_SKIP() << "needs namespaces";
  }

  // The command's stdin is a pipe to itself. Reading clear_refs always fails.
  static Words Without(const std::string& file, const Words& command) {
    const std::string script =
        "exec 9>/proc/self/fd/0; mount --bind /proc/$$/clear_refs /proc/$$/" + file + " && exec " +
        Quoted(command);
    return Words{"unshare", "-m"} + RunAndSave() +
           Words{"sh", "-c", ": | sh -c \"$1\"", "sh", script};
  }
};

TEST_F(UnreadableProcFile, TimersMayYetAct) {
  const Command run(Without("timers", {"cat"}));
  EXPECT_TRUE(run.Prints("could not read timers"));
  EXPECT_TRUE(run.Prints("suspected deadlock"));
}

TEST_F(UnreadableProcFile, ChildrenAreFoundAllTheSame) {
  ExpectReport(WithReport(Execute(Without("task/$$/children", Scenario("write_end_left_open")))),
               {.kind = "deadlock", .mentions = {"ending process", "!could not read"}});
}

Words Forbidding(const std::string& calls) {
  return {BUILD_DIR "/tests/scenarios/programs/verdict/without_calls", calls};
}

TEST(FailingMonitor, SaysThatItCannotFindThePeersOfSockets) {
  const Command run(Forbidding(std::to_string(SYS_recvfrom)) + RunAndSave() +
                    Scenario("both_read_a_unix_socket"));
  EXPECT_TRUE(run.Prints("could not read net/unix"));
}

TEST(FailingMonitor, ReturnsWithoutWait4) {
  const Words run = Forbidding(std::to_string(SYS_wait4)) + RunAndSave();
  EXPECT_EQ(Execute(run + Scenario("exit_with_3")).status, 3);
  EXPECT_EQ(Execute(run + Words{"sh", "-c", "kill $$"}).status, -SIGTERM);

  const Words neither = Forbidding(std::to_string(SYS_wait4) + "," + std::to_string(SYS_waitid));
  const Outcome outcome = WithReport(Execute(neither + RunAndSave() + Scenario("exit_with_3")));
  EXPECT_EQ(outcome.status, 125);
  EXPECT_TRUE(HasGap(outcome, "monitor-failed"));
}

}  // namespace
}  // namespace waitgraph::test
