// Attaching to processes that run without the shim.
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/process/procfs.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

std::string StateOf(const Command& program) {
  return std::string(FieldOf(Contents("/proc/" + program.id() + "/status"), "State"));
}

// Waits until the process has spent another whole tick of the clock in its own code.
bool AwaitComputing(pid_t pid) {
  constexpr size_t kUserTicksField = 14;
  const uint64_t before = StatField(pid, kUserTicksField).value_or(0);
  return Eventually([&] { return StatField(pid, kUserTicksField) > before + 1; });
}

class Attached : public testing::TestWithParam<Expectation> {};

TEST_P(Attached, GetsItsReport) {
  const Command program(Scenario(GetParam().scenario, GetParam().build));
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  const Outcome outcome = Attach({program.id()});
  ExpectReport(outcome, GetParam());
  EXPECT_EQ(outcome.status, 66);
  EXPECT_TRUE(program.IsRunning());
}

INSTANTIATE_TEST_SUITE_P(Glibc, Attached, testing::ValuesIn(AtBothLevels(HangsThatGlibcShows())),
                         NameOfCase);

INSTANTIATE_TEST_SUITE_P(Others, Attached,
                         testing::ValuesIn(std::vector<Expectation>{
                             {"inversion", "deadlock", {"\"teller\"", "@deposit_waits"}, "static"},
                             {"owner_lost_in_fork", "abandoned-lock", {"@read_config"}},
                             {"main_thread_exits", "deadlock", {"@after_main"}},
                         }),
                         NameOfCase);

const std::vector<Expectation> kBetweenProcesses = {
    {"full_pipe_and_waitpid", "deadlock", {"room in full pipe", "@flood", "@waitpid"}},
    {"write_end_left_open", "deadlock", {"data in empty pipe", "@receive"}},
    {"both_read_a_unix_socket", "deadlock", {"data on socket", "@receive"}},
    {"both_write_a_unix_socket", "deadlock", {"room in full socket"}},
    {"both_read_a_tcp_socket", "deadlock", {"data on socket"}},
    {"flock_inversion", "deadlock", {"/index", "/store"}},
    {"ofd_and_posix_inversion", "deadlock", {"/index", "/store"}},
    {"file_lock_inherited_through_fork", "deadlock", {"/index", "the exit of"}},
    {"shared_mutex_inversion", "deadlock", {"between 2 threads", "@shared_mutex"}},
    {"shared_mutex_owner_died", "abandoned-lock"},
    {"loader_lock", "deadlock", {"the dynamic loader's lock"}},
    {"stdio_lock", "deadlock", {"FILE lock"}},
};

INSTANTIATE_TEST_SUITE_P(Processes, Attached, testing::ValuesIn(kBetweenProcesses), NameOfCase);
INSTANTIATE_TEST_SUITE_P(Processes, Watched, testing::ValuesIn(kBetweenProcesses), NameOfCase);
INSTANTIATE_TEST_SUITE_P(PatientProcesses, Watched,
                         testing::ValuesIn(std::vector<Expectation>{{"both_read_with_a_timeout"},
                                                                    {"idles_on_a_pipe_to_itself"}}),
                         NameOfCase);

TEST(Attach, SeesTheGilWithoutTheShim) {
  const Command program(Scenario("gil_and_mutex_at_rest", "python"));
  ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_futex, 3) && AwaitStandstill(program.pid()));
  ExpectReport(Attach({program.id()}),
               {.kind = "deadlock", .mentions = {"waits for Python's GIL"}});
}

TEST(Attach, TakesSeveralPids) {
  const Command first(Scenario("inversion"));
  const Command second(Scenario("owner_exited"));
  ASSERT_TRUE(AwaitStandstill(first.pid()) && AwaitStandstill(second.pid()));
  EXPECT_THAT(Attach({first.id(), second.id(), first.id()}).kinds,
              testing::UnorderedElementsAre("deadlock", "abandoned-lock"));
}

TEST(Attach, LeavesFragileCallsAlone) {
  Command program(Scenario("fragile_calls", "O0"));
  ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_epoll_wait, 1) &&
              AwaitThreadsIn(program.pid(), SYS_write, 1));
  ExpectReport(Attach({program.id()}), {.mentions = {"@epoll", "@flood", "!stack cut short"}});
  const Result result = program.Finish();
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST(Attach, WithNoStopNeverWakesAThread) {
  const Command program(Scenario("relock", "O0"));
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  const auto sleeps = [&] {
    return ThisMachine().ReadThread(program.pid(), program.pid()).value().sleeps;
  };
  const uint64_t before = sleeps();
  ExpectReport(Attach({program.id(), "--no-stop"}), {.kind = "deadlock"});
  EXPECT_EQ(sleeps(), before);
}

TEST(Attach, LeavesTheTargetRunningWhenKilledHalfway) {
  const Command program(Scenario("ring_of_300", "O0"));
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  const auto sleeps = [&] {
    return ThisMachine().ReadThread(program.pid(), program.pid()).value().sleeps;
  };
  const uint64_t before = sleeps();
  Command attach({kCli, "attach", program.id()});
  while (sleeps() == before && attach.IsRunning()) continue;
  kill(attach.pid(), SIGKILL);
  attach.Finish();
  EXPECT_TRUE(AwaitThreadsIn(program.pid(), SYS_futex, 301));
  EXPECT_EQ(Shell("grep -L 'TracerPid:.0$' /proc/" + program.id() + "/task/*/status").out, "");
  EXPECT_TRUE(AwaitStandstill(program.pid()));
}

TEST(Attach, WorksBesideADebuggerAndLeavesAStoppedProcessStopped) {
  const Command program(Scenario("relock", "O0"));
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  ASSERT_EQ(ptrace(PTRACE_ATTACH, program.pid(), nullptr, nullptr), 0);
  ASSERT_EQ(waitpid(program.pid(), nullptr, 0), program.pid());
  ExpectReport(Attach({program.id()}), {.kind = "deadlock"});
  ptrace(PTRACE_DETACH, program.pid(), nullptr, SIGSTOP);
  ASSERT_TRUE(Eventually([&] { return StateOf(program) == "T (stopped)"; }));
  ExpectReport(Attach({program.id()}), {.kind = "deadlock", .mentions = {"@open_ledger"}});
  EXPECT_TRUE(Eventually([&] { return StateOf(program) == "T (stopped)"; }));
}

TEST(Attach, DescribesUninterruptibleAndBusyThreads) {
  const Command sleeper(Scenario("uninterruptible"));
  ASSERT_TRUE(Eventually([&] {
    return StateOf(sleeper).starts_with("D") && !ThisMachine().ChildrenOf(sleeper.pid()).empty();
  }));
  ExpectReport(Attach({sleeper.id()}), {.mentions = {"uninterruptible sleep"}});
  const Command busy(Scenario("busy_forever"));
  ASSERT_TRUE(busy.Prints("ready") && AwaitComputing(busy.pid()));
  ExpectReport(Attach({busy.id()}), {.mentions = {"is running", "@busy_loop"}});
}

TEST(Attach, ReadsStrippedDeletedAndSplitPrograms) {
  Shell("cp '" + Scenario("").front() +
        "' whole; strip -o bare whole; objcopy --only-keep-debug whole split.debug;"
        "objcopy --add-gnu-debuglink=split.debug bare split");
  const Command bare({"./bare", "inversion"});
  const Command deleted({"./whole", "inversion"});
  const Command split({"./split", "inversion"});
  for (const Command* each : {&bare, &deleted, &split}) ASSERT_TRUE(AwaitStandstill(each->pid()));
  Shell("rm whole; cp /bin/true whole");
  ExpectReport(Attach({bare.id()}), {.kind = "deadlock", .mentions = {"bare+0x"}});
  ExpectReport(Attach({deleted.id()}), {.kind = "deadlock", .mentions = {"@deposit_waits"}});
  ExpectReport(Attach({split.id()}),
               {.kind = "deadlock", .mentions = {"@deposit_waits", "ledger_mu"}});
}

TEST(Attach, SeesIntoPidAndMountNamespaces) {
  const Words unshare = {"unshare", "--map-root-user", "--pid", "--fork", "--mount"};
  if (Execute(unshare + Words{"true"}).status != 0)
    GTEST_SKIP() << "namespaces are not allowed here";
  const Command outer(unshare + Words{"sh", "-c",
                                      "mkdir private && mount -t tmpfs none private && cp '" +
                                          Scenario("").front() +
                                          "' private/program && exec private/program inversion"});
  ASSERT_TRUE(AwaitStandstill(outer.pid()));
  const std::string inner = std::to_string(ThisMachine().ChildrenOf(outer.pid()).at(0));
  ExpectReport(Attach({inner}), {.kind = "deadlock", .mentions = {"\"teller\"", "@deposit_waits"}});
}

TEST(Attach, WatchShowsWhoIsBehindWhomUntilTheProcessExits) {
  Command program(Scenario("healthy_with_a_queue"));
  ASSERT_TRUE(program.Prints("ready"));
  Command watch({kCli, "attach", "--watch", program.id()});
  ASSERT_TRUE(watch.Prints("BEHIND"));
  EXPECT_THAT(watch.out(),
              testing::ContainsRegex("\"reader\" [^\n]*[0-9]s +mutex config_mu +\"main\"[^\n]*" +
                                     LineOf("read_config")));
  program.Finish();
  const Result result = watch.Finish();
  EXPECT_THAT(result.out, HasSubstr("exited while it was being read"));
  EXPECT_EQ(result.status, 0);
}

}  // namespace
}  // namespace waitgraph::test
