// The way from the program to the monitor: each failure on it recovers, or leaves a gap.
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "libwaitgraph/util/file.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Words Confined(const Words& steps) {
  return Words{BUILD_DIR "/tests/scenarios/programs/link/confined"} + steps;
}

std::string WithCalls(const std::string& step, const std::vector<long>& calls) {
  return fmt::format("{}={}", step, fmt::join(calls, ","));
}

const std::vector<long> kLedgerCalls = {SYS_socket, SYS_memfd_create, SYS_mremap};

void ExpectInversionFound(const Words& steps) {
  SCOPED_TRACE(Quoted(steps));
  const Words command = Confined(steps + Words{"invert"});
  for (const Outcome& outcome : {Watch(command), WatchPreloaded(command)}) {
    EXPECT_EQ(outcome.status, 66) << outcome.err;
    EXPECT_THAT(outcome.kinds, ElementsAre("lock-order"));
    EXPECT_THAT(outcome.report.snapshot.blind_spots, IsEmpty()) << outcome.err;
  }
}

void ExpectUnharmedWithGap(const Words& steps, const std::string& gap) {
  SCOPED_TRACE(Quoted(steps));
  for (const Outcome& outcome : {Watch(Confined(steps)), WatchPreloaded(Confined(steps))}) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(gap));
  }
}

// The monitor of a bare preload is nobody's child, but it was started with the program's pid.
pid_t PreloadMonitorOf(const Command& program) {
  const std::string ending = std::string("internal-monitor") + '\0' + program.id() + '\0';
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (ReadFile(entry.path() / "cmdline").value_or("").ends_with(ending)) {
      return std::stoi(entry.path().filename());
    }
  }
  return 0;
}

TEST(Seccomp, AProcessThatForbidsOurCallsIsStillRecorded) {
  ExpectInversionFound({WithCalls("kill", kLedgerCalls), "threads"});
  ExpectInversionFound({WithCalls("kill-in-all-threads", kLedgerCalls), "threads"});
  ExpectInversionFound({WithCalls("kill", {SYS_gettid, SYS_getpid, SYS_prctl, SYS_ppoll,
                                           SYS_nanosleep, SYS_sched_yield, SYS_tgkill}),
                        "threads"});
}

TEST(Seccomp, AFilterForAllThreadsCatchesNoCallOnItsWay) {
  const std::string filter = WithCalls("kill-in-all-threads", {SYS_gettid, SYS_getpid, SYS_prctl});
  for (int i = 0; i < 10; ++i)
    EXPECT_EQ(Watch(Confined({"churn", "threads", filter, "threads"})).status, 0);
}

TEST(Seccomp, ThroughLibseccomp) {
  if (dlopen("libseccomp.so.2", RTLD_LAZY) == nullptr) GTEST_SKIP() << "it is not installed";
  ExpectInversionFound({"libseccomp", "threads"});
  ExpectUnharmedWithGap({"libseccomp", "fork", "nest"}, "seccomp filter");
}

TEST(Seccomp, AFilterThatAllowsOurCallsHidesNoDescendant) {
  ExpectInversionFound({WithCalls("kill", {SYS_ptrace}), "fork", "threads"});
  ExpectInversionFound({WithCalls("kill", {SYS_ptrace}), "exec", "fork", "threads"});
}

TEST(Seccomp, DescendantsThatMayNotReportLeaveAGap) {
  const std::string filter = WithCalls("kill", kLedgerCalls);
  ExpectUnharmedWithGap({filter, "fork", "threads", "invert"}, "seccomp filter");
  ExpectUnharmedWithGap({filter, "fork", "exec", "threads", "invert"}, "seccomp filter");
  ExpectUnharmedWithGap({"copy-environment", filter, "fork", "exec", "invert"}, "seccomp filter");
  ExpectUnharmedWithGap({WithCalls("kill", {SYS_socket, SYS_shmat}), "fork", "exec", "invert"},
                        "seccomp filter");
}

TEST(Seccomp, WithNearlyEverythingForbidden) {
  ExpectUnharmedWithGap({WithCalls("allow", {SYS_exit_group}), "nest"}, "seccomp filter");
  const Outcome strict = Watch(Confined({"strict", "nest", "exit-thread"}));
  EXPECT_EQ(strict.status, 0);
  EXPECT_THAT(strict.err, HasSubstr("seccomp filter"));
}

TEST(Seccomp, AFilterThatWentInUnseenDoesNotKillTheNextProgram) {
  const Words steps = {WithCalls("kill-unseen", kLedgerCalls), "exec", "threads"};
  EXPECT_EQ(Watch(Confined(steps)).status, 0);
}

TEST(Seccomp, AFilterFromOutsideHidesNothing) {
  const Words outside = Confined({WithCalls("fail", {SYS_reboot}), "run"});
  const Words program = Confined({"fork", "exec", "invert"});
  for (const Words& watcher : {Words{kCli, "run", "--"}, Preloaded()}) {
    const Result result = Execute(outside + watcher + program);
    EXPECT_EQ(result.status, 66) << result.err;
    EXPECT_THAT(result.err, Not(HasSubstr("seccomp")));
  }
}

TEST(Link, ALedgerGrowsWithNoDescriptor) {
  ExpectInversionFound({"descriptors=0", "threads"});
  ExpectInversionFound({"descriptors=1", "threads"});
}

TEST(Link, AChildGetsPastASoftLimitOnDescriptors) {
  ExpectInversionFound({"soft-descriptors=0", "fork"});
}

TEST(Link, SurvivesWhatADaemonGivesUp) {
  if (Execute(Confined({"no-network", "chroot", "setuid"})).status != 0) GTEST_SKIP() << "not root";
  ExpectInversionFound({"no-network", "chroot", "setuid", "threads"});
  ExpectInversionFound({"no-network", "fork", "exec"});
  ExpectInversionFound({"chroot", "setuid", "fork"});
  ExpectUnharmedWithGap({"no-network", "chroot", "fork", "invert"}, "has not reached this monitor");
}

TEST(Link, ReachesTheMonitorFromAUserNamespace) {
  const Words unshare = {"unshare", "--map-user=1234"};
  if (Execute(unshare + Words{"true"}).status != 0) GTEST_SKIP() << "no user namespaces here";
  EXPECT_THAT(Watch(unshare + Confined({"invert"})).kinds, ElementsAre("lock-order"));
}

TEST(Link, AShortLivedChildThatCannotReportLeavesAGap) {
  ExpectUnharmedWithGap({"descriptors=0", "fork", "invert"}, "could not create its ledger");
  ExpectUnharmedWithGap({"descriptors=1", "fork", "invert"}, "has not reached this monitor");
  ExpectUnharmedWithGap({"no-files", "fork", "invert"}, "could not create its ledger");
}

TEST(Link, AShortLivedProgramWithoutTheShimLeavesAGap) {
  for (const std::string script :
       {"env -i true; :", "env -u WAITGRAPH_MONITOR true; :", "unset LD_PRELOAD; /bin/true; :"}) {
    const Words command = {"sh", "-c", script};
    for (const Outcome& outcome : {Watch(command), WatchPreloaded(command)}) {
      ASSERT_EQ(outcome.report.snapshot.blind_spots.size(), 1) << script;
      EXPECT_EQ(outcome.report.snapshot.blind_spots.front().name, "no-ledger");
    }
    const Result strict = Execute(Words{kCli, "run", "--fail-if-blind", "--"} + command);
    EXPECT_EQ(strict.status, 125);
    EXPECT_THAT(strict.err, HasSubstr("true sent no ledger"));
  }
}

TEST(Link, AProgramThatIsKilledWhileItLoadsLeavesNoGap) {
  // The loader blocks in opening the pipe, and has done so once the pipe's other end opens.
  const Outcome outcome = Watch({"sh", "-c",
                                 "mkfifo slow.so; LD_PRELOAD=$LD_PRELOAD:./slow.so /bin/true & "
                                 "exec 3>slow.so; kill $!; wait"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.report.snapshot.blind_spots, IsEmpty());
}

TEST(Link, ProgramsThatStartWithTheShimOrNotAtAllLeaveNoGap) {
  const Outcome outcome = Watch({"sh", "-c",
                                 "echo : > bare; chmod +x bare; env ./bare; env ./missing; "
                                 "seq 40 | xargs -P8 -n1 true; awk 'BEGIN { system(\":\") }'"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.report.snapshot.blind_spots, IsEmpty());
}

TEST(Link, AProgramThatCannotAttachTheBoardIsStillHeardFrom) {
  ExpectInversionFound({WithCalls("fail", {SYS_shmat}), "fork", "exec"});
}

TEST(Link, EachCallThatFailsForBothSidesLeavesAGapOrLosesNothing) {
  for (const long call : {SYS_memfd_create, SYS_ftruncate, SYS_connect, SYS_sendmsg, SYS_getsockopt,
                          SYS_accept4, SYS_recvmsg, SYS_mremap, SYS_shmget, SYS_shmat}) {
    const Outcome outcome = WithReport(Execute(Confined({WithCalls("fail", {call}), "run"}) +
                                               Words{kCli, "run", "-o", "report.json", "--"} +
                                               Confined({"fork", "threads", "invert"})));
    EXPECT_EQ(outcome.status, outcome.report.snapshot.blind_spots.empty() ? 66 : 0)
        << call << ": " << outcome.err;
  }
}

TEST(Link, ABacklogLargerThanTheMonitorsDescriptorsIsTakenIn) {
  Command run(Words{kCli, "run", "-o", "report.json", "--"} +
              Confined({"say=ready", "read", "children=100", "say=done"}));
  ASSERT_TRUE(run.Prints("ready"));
  const rlimit few{40, 40};
  ASSERT_EQ(prlimit(run.pid(), RLIMIT_NOFILE, &few, nullptr), 0);
  kill(run.pid(), SIGSTOP);
  run.Send("\n");
  EXPECT_TRUE(run.Prints("done"));
  kill(run.pid(), SIGCONT);
  const Outcome outcome = WithReport(run.Finish());
  ASSERT_THAT(outcome.kinds, ElementsAre("lock-order"));
  EXPECT_EQ(outcome.report.findings.front().count, 100);
}

// The kernel refuses an ordinary user more descriptors in flight than it may have open.
TEST(Link, AStoppedMonitorHoldsTheTreeUpOnlyOnceAndLearnsOfTheLoss) {
  Words steps = {"descriptors=8", "say=ready", "read", "children=100", "say=done"};
  if (geteuid() == 0) steps = Words{"setuid"} + steps;
  Command run(Words{kCli, "run", "--"} + Confined(steps));
  ASSERT_TRUE(run.Prints("ready"));
  kill(run.pid(), SIGSTOP);
  run.Send("\n");
  EXPECT_TRUE(run.Prints("done"));
  kill(run.pid(), SIGCONT);
  EXPECT_THAT(run.Finish().err, HasSubstr("has not reached this monitor"));
}

TEST(BarePreload, SaysAtExitThatItsMonitorWasKilled) {
  struct Case {
    std::string options;
    std::string exit;
    int status;
  };
  for (const Case& each :
       {Case{"", "exit=0", 0}, Case{"fail-if-blind=0", "exit=0", 0},
        Case{"strict:fail_if_blind=1", "exit=0", 125}, Case{"fail-if-blind", "exit=3", 3}}) {
    Command program(Preloaded(each.options) + Confined({"say=ready", "read", each.exit}));
    ASSERT_TRUE(program.Prints("ready"));
    const pid_t monitor = PreloadMonitorOf(program);
    ASSERT_NE(monitor, 0);
    kill(monitor, SIGKILL);
    const Result result = program.Finish();
    EXPECT_EQ(result.status, each.status) << each.options;
    EXPECT_THAT(result.err, HasSubstr("this run is incomplete"));
  }
}

TEST(BarePreload, SaysAtExitThatItsMonitorDidNotStart) {
  std::filesystem::copy_file(kShim, Scratch() + "/moved.so");
  const Result result =
      Execute(Words{"env", "LD_PRELOAD=./moved.so", "WAITGRAPH_OPTIONS=fail-if-blind"} +
              Confined({"nest"}));
  EXPECT_EQ(result.status, 125);
  EXPECT_THAT(result.err, HasSubstr("this run is incomplete"));
}

TEST(BarePreload, FailsAnIncompleteRunIfAsked) {
  const Words command = Confined({"descriptors=0", "fork", "nest"});
  EXPECT_EQ(Execute(Preloaded("fail-if-blind") + command).status, 125);
  EXPECT_EQ(Execute(Preloaded("fail-if-blind") + Confined({"fork", "nest"})).status, 0);
}

TEST(BarePreload, GetsItsVerdictWhereNoExitHandlerRuns) {
  EXPECT_EQ(Execute(Preloaded() + Confined({"invert", "quick-exit"})).status, 66);
  EXPECT_EQ(Execute(Preloaded() + Confined({"invert", "exit-group"})).status, 66);
}

}  // namespace
}  // namespace waitgraph::test
