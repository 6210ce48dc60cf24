// A process is ended only when it cannot go on.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/monitor/process_handle.h"
#include "libwaitgraph/process/live_machine.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Words Ending(const std::string& name) { return Scenario(name, "ending"); }

Words RunWithGrace(const std::string& seconds, const Words& more = {}) {
  return Words{kCli, "run", "-o", "report.json", "--grace", seconds} + more + Words{"--"};
}

void ExpectUnharmed(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.kinds, IsEmpty()) << outcome.err;
  EXPECT_THAT(outcome.err, Not(HasSubstr("ending process")));
}

void ExpectWithdrawn(Command& run) {
  const Outcome outcome = WithReport(run.Finish());
  ExpectUnharmed(outcome);
  EXPECT_THAT(outcome.err, HasSubstr("withdrawn"));
}

// The monitor's child.
pid_t ProgramOf(const Command& run) { return ThisMachine().ChildrenOf(run.pid()).at(0); }

const auto kNameOfScenario = [](const auto& info) { return std::string(info.param); };

class ProofThatDissolves : public testing::TestWithParam<const char*> {};

TEST_P(ProofThatDissolves, IsWithdrawnAndRunsNoHook) {
  Command run(RunWithGrace("50", {"--on-finding", "echo hooked"}) + Ending(GetParam()));
  ASSERT_TRUE(run.Prints("it has 50 s (--grace)"));
  ExpectWithdrawn(run);
  EXPECT_THAT(run.err(), Not(HasSubstr("hooked")));
}

TEST_P(ProofThatDissolves, IsWithdrawnUnderAPreload) {
  Command run(Preloaded("output=report.json:grace=50") + Ending(GetParam()));
  ASSERT_TRUE(run.Prints("(--grace)"));
  ExpectWithdrawn(run);
}

INSTANTIATE_TEST_SUITE_P(Ending, ProofThatDissolves,
                         testing::Values("holder_exits_before_hand_over", "last_reader_releases",
                                         "cancelled_in_join", "fiber_migrates", "handler_jumps_out",
                                         "shared_mutex_handed_to_a_child"),
                         kNameOfScenario);

class WaitThatIsMeantToEnd : public testing::TestWithParam<const char*> {};

TEST_P(WaitThatIsMeantToEnd, IsOnlyASuspicion) {
  Command run(RunWithGrace("0") + Ending(GetParam()));
  ASSERT_TRUE(run.Prints("suspected deadlock"));
  ExpectWithdrawn(run);
}

INSTANTIATE_TEST_SUITE_P(Ending, WaitThatIsMeantToEnd,
                         testing::Values("supervisor_until_sigterm", "handler_posts_under_a_lock",
                                         "descriptor_in_flight", "child_idles_on_a_pipe",
                                         "child_idles_on_a_socket",
                                         "child_idles_until_its_parent_exits",
                                         "child_idles_until_a_sibling_kills_it",
                                         "child_idles_with_a_worker"),
                         kNameOfScenario);

TEST(Ending, SparesAFileLockThatATimerInterrupts) {
  ExpectUnharmed(WithReport(Execute(RunWithGrace("0") + Ending("timer_interrupts_flock"))));
}

TEST(Ending, SparesAWaitThatAnUnhandledAlarmEnds) {
  ExpectUnharmed(WithReport(Execute(RunWithGrace("0") + Ending("alarm_ends_a_child"))));
}

TEST(Ending, OnlySuspectsAReadUnderEveryKindOfAlarm) {
  for (const char* scenario : {"ualarm_is_set", "setitimer_is_set"}) {
    const Command run(RunWithGrace("0") + Ending(scenario));
    EXPECT_TRUE(run.Prints("suspected deadlock")) << scenario;
  }
}

TEST(Ending, ComesForAnIdleChildOnceItsParentWaitsForIt) {
  Command run(RunWithGrace("50") + Ending("child_is_awaited_once_told"));
  ASSERT_TRUE(run.Prints("suspected deadlock"));
  ExpectReport(WithReport(run.Finish()), {.kind = "deadlock", .mentions = {"ending process"}});
}

TEST(Ending, ComesForACycleOfPipesBelowARunnerOrAScript) {
  for (const Words& runner : {Words{"timeout", "1000"}, Words{"sh", "-c", "\"$@\" | cat", "sh"}}) {
    for (const char* scenario : {"write_end_left_open", "both_read_a_unix_socket"}) {
      ExpectReport(WithReport(Execute(RunWithGrace("50") + runner + Scenario(scenario))),
                   {.kind = "deadlock", .mentions = {"ending process", "!suspected"}});
    }
  }
}

TEST(Ending, KeepsALockCycleThatAWatchdogCutsShort) {
  ExpectReport(WithReport(Execute(RunWithGrace("50") + Ending("watchdog_ends_a_cycle"))),
               {.kind = "deadlock", .mentions = {"!ending process", "!withdrawn"}});
}

TEST(Ending, KeepsACycleThroughAnUnrecordedLockWhenItsProcessExits) {
  Command run(RunWithGrace("50") + Ending("exits_with_a_stream_cycle"));
  ASSERT_TRUE(run.Prints("(--grace)"));
  ExpectReport(WithReport(run.Finish()),
               {.kind = "deadlock", .mentions = {"!ending process", "!withdrawn"}});
}

TEST(Ending, GivesGraceToAReadInsideADeclaredWait) {
  Command run(RunWithGrace("50") + Scenario("reads_without_giving_up", "misannotated"));
  ASSERT_TRUE(run.Prints("(--grace)"));
  ExpectWithdrawn(run);
}

TEST(Ending, ReportsACycleThatItsProcessLeavesAtOnce) {
  for (const Words& way : {RunWithGrace("50"), Preloaded("output=report.json:grace=50")}) {
    const Outcome outcome = WithReport(Execute(way + Ending("exit_with_a_young_cycle")));
    ExpectReport(outcome, {.kind = "deadlock", .mentions = {"!ending process"}});
    EXPECT_EQ(outcome.report.findings.at(0).count, 1U);
  }
}

TEST(Ending, SaysNothingOfThreadsThatContendAtExit) {
  ExpectUnharmed(WithReport(Execute(RunWithGrace("50") + Ending("exits_amid_contention"))));
}

TEST(Ending, ComesAtOnceIfNothingCouldAct) {
  const Outcome outcome =
      WithReport(Execute(RunWithGrace("1000") + Ending("relock_with_a_crash_handler")));
  ExpectReport(outcome, {.kind = "deadlock", .mentions = {"ending process", "!--grace"}});
}

TEST(Ending, ComesAfterTheGraceWithTheHook) {
  Command run(RunWithGrace("0.5", {"--on-finding", "echo hooked"}) + Ending("cancelled_in_join"));
  ASSERT_TRUE(run.Prints("ending process"));
  const Outcome outcome = WithReport(run.Finish());
  ExpectReport(outcome, {.kind = "deadlock", .mentions = {"hooked", "!withdrawn"}});
  EXPECT_EQ(outcome.report.findings.at(0).count, 1U);
}

TEST(Ending, KeepsAProofWhoseProcessIsKilledInItsGrace) {
  Command run(RunWithGrace("50") + Ending("cancelled_in_join"));
  ASSERT_TRUE(run.Prints("(--grace)"));
  kill(ProgramOf(run), SIGKILL);
  ExpectReport(WithReport(run.Finish()), {.kind = "deadlock", .mentions = {"!withdrawn"}});
}

// Until the monitor has looked twice more, and has judged what it saw.
void AwaitLooks(const Command& run) {
  const std::string environment = Contents("/proc/" + std::to_string(ProgramOf(run)) + "/environ");
  const size_t at = environment.find(protocol::kMonitorVariable);
  ASSERT_NE(at, std::string::npos);
  EXPECT_EQ(Execute(Words{"env", &environment[at]} + Ending("lingers")).status, 0);
}

TEST(Ending, SparesAThreadThatIsStoppedInsideARecursiveLock) {
  Command run(RunWithGrace("50") + Ending("recursive_lock_loop"));
  ASSERT_TRUE(run.Prints("looping"));
  const pid_t program = ProgramOf(run);
  for (int stop = 0; stop < 12; ++stop) {
    kill(program, SIGSTOP);
    AwaitLooks(run);
    if (stop % 3 == 0) {
      EXPECT_THAT(Attach({std::to_string(program)}).kinds, IsEmpty());
    }
    const auto cpu_time = ProcessHandle(program).CpuTime();
    kill(program, SIGCONT);
    ASSERT_TRUE(Eventually([&] {
      return ProcessHandle(program).CpuTime() > *cpu_time + std::chrono::milliseconds(1);
    }));
  }
  ExpectUnharmed(WithReport(run.Finish()));
}

void ExpectGraceToOutlast(const std::function<void(const Command&, bool halts)>& halt) {
  Command run(RunWithGrace("3") + Ending("cancelled_in_join"));
  ASSERT_TRUE(run.Prints("(--grace)"));
  halt(run, true);
  std::this_thread::sleep_for(std::chrono::seconds(3));  // The whole grace.
  halt(run, false);
  AwaitLooks(run);
  ExpectWithdrawn(run);
}

TEST(Ending, CountsNoTimeAfterCtrlZ) {
  ExpectGraceToOutlast(
      [](const Command& run, bool halts) { kill(-run.pid(), halts ? SIGSTOP : SIGCONT); });
}

TEST(Ending, CountsNoTimeInAFrozenCgroup) {
  const std::string root =
      access("/sys/fs/cgroup/unified", F_OK) == 0 ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup";
  const std::string group = root + "/waitgraph-test-" + std::to_string(getpid());
  if (access((root + "/cgroup.procs").c_str(), W_OK) != 0 || mkdir(group.c_str(), 0700) != 0)
    GTEST_SKIP() << "needs to make a cgroup";
  ExpectGraceToOutlast([&](const Command& run, bool halts) {
    if (halts) std::ofstream(group + "/cgroup.procs") << ProgramOf(run);
    std::ofstream(group + "/cgroup.freeze") << halts;
  });
  EXPECT_TRUE(Eventually([&] { return rmdir(group.c_str()) == 0; }));
}

TEST(Ending, KeepsWhereAKilledHolderTookASharedMutex) {
  ExpectReport(WithReport(Execute(RunWithGrace("1000") + Ending("shared_mutex_holder_killed"))),
               {.kind = "abandoned-lock", .mentions = {"TakeNewSharedMutex", "!suspected"}});
}

TEST(UnseenEnd, InFlightIsOnlyASuspicionToAttach) {
  const Command program(Ending("descriptor_in_flight"));
  ASSERT_TRUE(program.Prints("sent") && AwaitStandstill(program.pid()));
  ExpectReport(Attach({program.id()}), {.kind = "deadlock", .mentions = {"suspected"}});
}

class EndingAsRoot : public testing::Test {
 protected:
  void SetUp() override {
    if (Execute(container_ + Words{"true"}).status != 0) GTEST_SKIP() << "needs namespaces";
  }

  // Like a client of make's jobserver, it has both ends of a pipe that the server fills.
  static void ExpectJobserverClientToBeSpared(const Words& prefix) {
    Command run({"sh", "-c",
                 "{ read go; echo token; } | { exec 4>/proc/self/fd/0; exec " + Quoted(prefix) +
                     kCli + " run --grace 0 -- head -c1; }"});
    EXPECT_TRUE(run.Prints("suspected deadlock"));
    const Result result = run.Finish();
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(result.out, "t");
  }

  const Words container_ = {"unshare", "-pf", "--mount-proc"};
};

TEST_F(EndingAsRoot, SparesAWaitForAnotherUsersProcess) {
  ExpectJobserverClientToBeSpared(Unprivileged());
}

TEST_F(EndingAsRoot, SparesAWaitForAProcessOutsideTheContainer) {
  ExpectJobserverClientToBeSpared(container_);
}

TEST_F(EndingAsRoot, SparesAWaitForAMutexThatIsHeldOutsideTheContainer) {
  Command holder(Ending("holds_shared_mutex"));
  ASSERT_TRUE(holder.Prints("holding"));
  Command run(container_ + RunWithGrace("0") + Ending("needs_shared_mutex"));
  ASSERT_TRUE(run.Prints("suspected abandoned lock"));
  holder.Finish();
  ExpectWithdrawn(run);
}

TEST_F(EndingAsRoot, SaysWhenSystemCallsCannotBeRead) {
  // Reading clear_refs always fails.
  const std::string hide = "mount --bind /proc/$1/clear_refs /proc/$1/task/$1/syscall && ";
  const Command program({"cat"});
  ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_read, 1));
  const Result attached =
      Execute({"unshare", "-m", "sh", "-c", hide + kCli + " attach $1", "sh", program.id()});
  EXPECT_THAT(attached.out + attached.err, HasSubstr("the system calls of"));

  const Command run({"unshare", "-m", kCli, "run", "--", "sh", "-c", "set $$; " + hide + "read x"});
  EXPECT_TRUE(run.Prints("the system calls of"));
}

}  // namespace
}  // namespace waitgraph::test
