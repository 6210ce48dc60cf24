// The first line of a report, the frames that it keeps, and --stall-after.
#include <sys/syscall.h>

#include <csignal>
#include <regex>

#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

using testing::ContainsRegex;

Words Causes(const Words& arguments, const std::string& level = "O2") {
  return Words{BUILD_DIR "/tests/scenarios/programs/causes/causes-" + level} + arguments;
}

std::string FirstLineOf(const std::string& text) { return text.substr(0, text.find('\n')); }

// Up to the first finding's fingerprint, without the ids that differ between runs.
std::string FirstScreenOf(const std::string& text) {
  const std::string screen = text.substr(0, text.find('\n', text.find("fingerprint")));
  return std::regex_replace(screen, std::regex(R"(\((pid )?[0-9]+\))"), "");
}

Outcome AttachOnceAsleep(const Words& command, size_t in_futex) {
  const Command program(command);
  EXPECT_TRUE(AwaitThreadsIn(program.pid(), SYS_futex, in_futex));
  return Attach({program.id(), "-o", "saved.json"});
}

TEST(FirstLine, OfATimeoutIsItsCauseWhoeverStandsBy) {
  const Outcome alone = Watch(Causes({"unsignalled"}), {"--timeout", "1"});
  const Outcome busy = Watch(Causes({"unsignalled", "busy"}), {"--timeout", "1"});
  EXPECT_THAT(FirstLineOf(alone.err),
              ContainsRegex("stall .* in AwaitResult, waits for .* finished.* never signalled"));
  EXPECT_EQ(FirstScreenOf(busy.err), FirstScreenOf(alone.err));
  ExpectReport(busy, {.kind = "stall", .mentions = {"other threads", "Beat", "Spare", "!early"}});
}

TEST(FirstLine, OfAttachNamesAJoinInATeardownWhoeverStandsBy) {
  const Outcome alone = AttachOnceAsleep(Causes({"teardown"}), 2);
  const Outcome busy = AttachOnceAsleep(Causes({"teardown", "busy"}), 3);
  EXPECT_THAT(busy.kinds, ElementsAre("stall"));
  EXPECT_THAT(FirstLineOf(busy.out), ContainsRegex("in AwaitResult, .* in StopWorker, joins it"));
  EXPECT_EQ(FirstScreenOf(busy.out), FirstScreenOf(alone.out));
}

TEST(FirstLine, OfATeardownThatJoinsAPollerIsNotThatItIdles) {
  const Outcome outcome = AttachOnceAsleep(Causes({"teardown_of_poller"}), 1);
  EXPECT_THAT(outcome.kinds, IsEmpty());
  EXPECT_THAT(FirstLineOf(outcome.out), ContainsRegex("most likely cause .* StopWorker, joins it"));
}

TEST(FirstLine, OfAChildThatHasLostItsThreadsNamesTheFork) {
  const Command program(Causes({"forks"}));
  EXPECT_THAT(FirstLineOf(AttachUntil(program, "Fix:").out),
              ContainsRegex("in AwaitResult, .* in a forked child"));
}

TEST(FirstLine, NamesADescriptorThatWasClosedUnderItsReader) {
  const Command program(Causes({"closes", "busy"}));
  ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_read, 2));
  program.Send("\n");
  ExpectReport(AttachUntil(program, "Fix:"),
               {.kind = "stall", .mentions = {"which has been closed", "close wakes no thread"}});
}

TEST(FirstLine, BlamesNoIdleWorkerForATaskThatNeverAnswered) {
  const Outcome outcome = Watch(Scenario("task_never_answers", "rare-O2"), {"--timeout", "1"});
  EXPECT_THAT(FirstLineOf(outcome.err), ContainsRegex("s: \"main\" .* which is idle, so its task"));
}

TEST(FirstLine, OfAServerThatJoinsItsWorkerIsThatItIdles) {
  const Outcome outcome = AttachOnceAsleep(Causes({"server", "busy"}), 3);
  EXPECT_THAT(outcome.kinds, IsEmpty());
  EXPECT_THAT(FirstLineOf(outcome.out), ContainsRegex("looks idle: .* in AwaitResult"));
  EXPECT_EQ(Execute({kCli, "show", "saved.json"}).out, outcome.out);
}

TEST(FirstLine, OfAProcessThatComputesIsThatItMakesProgress) {
  const Command program(Causes({"computes", "busy"}));
  ASSERT_TRUE(program.Prints("computing"));
  const Outcome outcome = Attach({program.id()});
  EXPECT_THAT(outcome.kinds, IsEmpty());
  EXPECT_THAT(FirstLineOf(outcome.out), ContainsRegex("making progress: .* in Compute"));
}

TEST(Bystanders, DoNotStandInForAWholeProcess) {
  const Command stuck(Causes({"never_drains", "busy"}));
  ExpectReport(AttachUntil(stuck, "Fix:"),
               {.kind = "deadlock", .mentions = {"AwaitFlooder", "full pipe"}});
  const Command slow(Causes({"drains_later", "busy"}));
  EXPECT_THAT(AttachUntil(slow, "full pipe").kinds, IsEmpty());
  // A thread that wakes just as it is read has no stack in that look.
  ExpectReport(AttachUntil(slow, "DrainLater"), {.mentions = {"DrainLater", "full pipe"}});
}

TEST(Folding, KeepsTheSignalFrameAndTheCallsIntoLibraries) {
  const std::string text = AttachOnceAsleep(Causes({"interrupted"}), 1).out;
  EXPECT_THAT(text, ContainsRegex("at AwaitResult .*\n +OnSignal .*\n +<signal handler called>\n"
                                  " +(raise|gsignal) .*\n +Compare .*\n +qsort.*\n +Sort .*\n"
                                  " +main .*\n"));
}

// The program exits if it sees EINTR.
TEST(FramePointers, AreFoundWithoutStoppingAThreadInEpollWait) {
  for (const char* level : {"O0", "O2"}) {
    const Command program(Causes({"polls"}, level));
#ifdef SYS_epoll_wait
    ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_epoll_wait, 2));
#else
    ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_epoll_pwait, 2));
#endif
    ExpectReport(Attach({program.id()}),
                 {.mentions = {"at epoll_wait", "@polls_fixed", "@serves_fixed", "@starts_serving",
                               "@polls_grown", "@serves_grown", "!Litter", "!cut short"}});
    EXPECT_TRUE(program.IsRunning()) << level;
  }
}

TEST(StallAfter, EndsATreeInWhichNothingCanMove) {
  const Words below_a_shell{"sh", "-c", Quoted(Causes({"unsignalled"})) + "; true"};
  for (const Outcome& outcome : {Watch(below_a_shell, {"--stall-after", "0.3"}),
                                 WatchPreloaded(Causes({"unsignalled"}), "stall_after=0.3")}) {
    ExpectReport(outcome, {.kind = "stall", .mentions = {"after 0.3 s: ", "in AwaitResult,"}});
    EXPECT_NE(outcome.status, 0);
  }
}

TEST(StallAfter, IsNotKeptFromAHangThatItsStacksDoNotBearOut) {
  ExpectReport(Watch(Scenario("lost_wakeup"), {"--stall-after", "0.1"}),
               {.kind = "stall", .mentions = {"after 0.1 s: "}});
}

TEST(StallAfter, LeavesAloneWhatATimerOrInputCanWake) {
  const Words watched{kCli, "run", "--stall-after", "0.1", "--"};
  EXPECT_EQ(Execute(watched + Causes({"naps"})).status, 0);
  EXPECT_EQ(Shell("sleep 0.8 | " + Quoted(watched + Causes({"reads"}))).status, 0);
}

TEST(StallAfter, LeavesAloneAWaitThatAHandlerMayEnd) {
  Command run({kCli, "run", "--stall-after", "0.1", "--", "sh", "-c",
               "echo $$; exec " + Quoted(Causes({"awaits_signal"}))});
  ASSERT_TRUE(run.Prints("--stall-after does not end it"));
  kill(std::stoi(run.out()), SIGUSR1);
  EXPECT_EQ(run.Finish().status, 0);
}

TEST(StallAfter, OnlyReportsIfProcessesAreToBeLeftStanding) {
  const Command run(Words{kCli, "run", "--stall-after", "0.1", "--on-deadlock", "wait", "--"} +
                    Causes({"unsignalled"}));
  ASSERT_TRUE(run.Prints("fingerprint"));
  ExpectReport(Attach({Shell("pgrep -P " + run.id() + " causes | tr -d '\\n'").out}),
               {.kind = "stall"});
}

}  // namespace
}  // namespace waitgraph::test
