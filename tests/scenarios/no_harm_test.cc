// Programs behave the same under the shim, whatever they do and whatever befalls the monitor.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <thread>

#include "libwaitgraph/monitor/process_handle.h"
#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

constexpr char kPrograms[] = BUILD_DIR "/tests/scenarios/programs/";

INSTANTIATE_TEST_SUITE_P(Harmless, Watched,
                         testing::ValuesIn(std::vector<Expectation>{
                             {"keeps_results_and_errno"},
                             {"sees_no_descriptor_thread_or_child"},
                             {"robust_owner_dies"},
                             {"cancelled_in_condition_wait"},
                             {"initialiser_throws"},
                             {"mutex_used_as_semaphore"},
                             {"new_mutex_where_a_locked_one_was"},
                             {"rereads_past_a_queued_writer"},
                             {"locks_in_signal_handler"},
                             {"jumps_out_of_a_wait"},
                             {"forks_beside_busy_threads"},
                             {"many_short_threads"},
                             {"locks_in_constructors_and_destructors"},
                             {"spawns_under_a_lock"},
                             {"daemonises"},
                             {"closes_every_descriptor"},
                             {"drops_privileges"},
                             {"ten_thousand_threads"},

                         }),
                         NameOfCase);

// A note may say what went unrecorded.
void ExpectUnharmed(const Words& command) {
  const Result native = Execute(command);
  ASSERT_EQ(native.status, 0) << native.err;
  const Outcome under_run = Watch(command);
  const Result preloaded = Execute(Preloaded("output=report.json") + command);
  for (const Outcome& watched : {under_run, WithReport(preloaded)}) {
    EXPECT_EQ(watched.status, 0) << watched.err;
    EXPECT_EQ(watched.out, native.out);
    EXPECT_THAT(watched.kinds, IsEmpty());
  }
}

TEST(NoHarm, UnderABarePreloadToo) {
  for (const char* scenario :
       {"locks_in_constructors_and_destructors", "spawns_under_a_lock", "daemonises",
        "closes_every_descriptor", "drops_privileges", "cancelled_in_condition_wait"}) {
    SCOPED_TRACE(scenario);
    ExpectUnharmed(Scenario(scenario));
  }
}

TEST(NoHarm, WithLowLimits) {
  for (const char* scenario :
       {"has_no_descriptor_to_spare", "may_write_no_file", "has_no_memory_to_spare"}) {
    SCOPED_TRACE(scenario);
    ExpectUnharmed(Scenario(scenario));
  }
  EXPECT_THAT(Watch(Scenario("has_no_memory_to_spare")).err, HasSubstr("ran out of room"));
  for (const std::string limit : {"-n 4", "-n 5", "-f 8", "-v 1500000"}) {
    SCOPED_TRACE(limit);
    ExpectUnharmed({"sh", "-c",
                    "export MALLOC_ARENA_MAX=1; ulimit " + limit + "; exec " +
                        Quoted(Scenario("works_with_threads"))});
  }
}

// The monitor of a bare preload inherits them.
TEST(NoHarm, WhenTheMonitorHasLowLimitsToo) {
  for (const std::string limit : {"-n 4", "-n 6", "-n 9", "-f 1", "-v 20000"}) {
    const Result result =
        Shell("ulimit " + limit + "; exec " + Quoted(Preloaded() + Scenario("exit_with_3")));
    EXPECT_EQ(result.status, 3) << limit << ": " << result.err;
  }
}

class WithLibrary : public testing::TestWithParam<std::string> {};

TEST_P(WithLibrary, OnEitherSideOfTheShim) {
  for (const std::string& order : {GetParam() + ":" + kShim, kShim + (":" + GetParam())}) {
    const Words preload = {"env", "LD_PRELOAD=" + order, "WAITGRAPH_OPTIONS=output=report.json"};
    for (const char* scenario :
         {"works_with_threads", "spawns_under_a_lock", "many_short_threads"}) {
      const Outcome outcome = WithReport(Execute(preload + Scenario(scenario)));
      EXPECT_EQ(outcome.err, "") << order << " " << scenario;
      EXPECT_EQ(outcome.status, 0) << order << " " << scenario;
    }
    ExpectReport(WithReport(Execute(preload + Scenario("inversion"))),
                 {.kind = "deadlock", .mentions = {"@open_ledger"}});
  }
}

INSTANTIATE_TEST_SUITE_P(NoHarm, WithLibrary,
                         testing::Values("libjemalloc.so.2", "libtcmalloc_minimal.so.4",
                                         "libmimalloc.so",
                                         kPrograms + std::string("libearly_and_late.so")));

TEST(NoHarm, InSanitizedPrograms) {
  for (const std::string sanitizer : {"address", "thread"}) {
    // Their memory layouts do not allow for the address randomisation of newer kernels.
    const Words program = {"setarch", "-R", kPrograms + ("sanitized-" + sanitizer)};
    if (Execute(program).status != 0)
      GTEST_SKIP() << "the " << sanitizer << " sanitizer does not run here";
    ExpectUnharmed(program);
    EXPECT_THAT(Watch(program).err, IsEmpty());
  }
}

class WithRuntime : public testing::TestWithParam<std::string> {};

TEST_P(WithRuntime, RunsAndIsExplained) {
  const Result built = Shell(
      "for source in tests/scenarios/programs/sanitized examples/bank; do " + GetParam() +
      " -std=c++20 -g -O2 -pthread '" SOURCE_DIR "'/$source.cc -o ${source##*/} || exit; done");
  ASSERT_EQ(built.status, 0) << built.err;
  ExpectUnharmed({"./sanitized"});
  ExpectReport(Watch({"./bank"}),
               {.kind = "deadlock", .mentions = {"OpenAudit", "bank.cc:22", "audit_mu_"}});
}

INSTANTIATE_TEST_SUITE_P(NoHarm, WithRuntime,
                         testing::Values("clang++ -stdlib=libc++", "g++ -static-libstdc++"));

// A shell prints the name of its monitor's socket, waits for the test's word, and becomes the
// program.
Words OnCue(const Words& program) {
  return Words{"sh", "-c",
               R"(printf %s "${WAITGRAPH_MONITOR%%:*}" >&2; echo ready; read go; exec "$@")",
               "sh"} +
         program;
}

Words BusyProgramOnCue() { return OnCue(Scenario("keeps_the_monitor_busy")); }

// The kernel knows who listens on the socket.
pid_t MonitorOf(const Command& ready) {
  const UniqueFd connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = offsetof(sockaddr_un, sun_path) + 1 +
                      ready.err().copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  EXPECT_EQ(connect(connection.get(), reinterpret_cast<sockaddr*>(&address),
                    static_cast<socklen_t>(size)),
            0);
  ucred peer{};
  socklen_t peer_size = sizeof(peer);
  getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size);
  return peer.pid;
}

// The delays only spread the moments: what is expected holds for each.
constexpr int kDelaysMs[] = {0, 1, 2, 4, 7, 11, 16, 23, 32, 45, 64, 90, 130};

class WhenTheMonitorGets : public testing::TestWithParam<int> {};

// A program waits a little for a stopped monitor at each report, so these tests start every program
// before they wait for any.
TEST_P(WhenTheMonitorGets, TheProgramUnderRunFinishes) {
  std::deque<Command> runs;
  std::vector<ProcessHandle> programs;
  for (const int delay : kDelaysMs) {
    const Command& run = runs.emplace_back(Words{kCli, "run", "--"} + BusyProgramOnCue());
    ASSERT_TRUE(run.Prints("ready"));
    programs.emplace_back(ThisMachine().ChildrenOf(run.pid()).at(0));
    run.Send("go\n");
    std::this_thread::sleep_for(std::chrono::milliseconds(delay));
    kill(run.pid(), GetParam());
  }
  for (size_t i = 0; i < runs.size(); ++i) {
    ASSERT_TRUE(Eventually([&] {
      return programs[i].HasExited() && Contains(runs[i].out(), "done");
    })) << kDelaysMs[i]
        << " ms\n"
        << runs[i].err();
  }
}

TEST_P(WhenTheMonitorGets, ThePreloadedProgramFinishes) {
  std::deque<Command> programs;
  std::vector<ProcessHandle> monitors;
  for (const int delay : kDelaysMs) {
    const Command& program = programs.emplace_back(Preloaded("fail-on=never") + BusyProgramOnCue());
    ASSERT_TRUE(program.Prints("ready"));
    const ProcessHandle& monitor = monitors.emplace_back(MonitorOf(program));
    program.Send("go\n");
    std::this_thread::sleep_for(std::chrono::milliseconds(delay));
    monitor.Signal(GetParam());
  }
  for (size_t i = 0; i < programs.size(); ++i) {
    const Result result = programs[i].Finish();
    monitors[i].Signal(SIGCONT);
    EXPECT_EQ(result.out, "ready\nstarted\ndone\n") << kDelaysMs[i] << " ms";
    EXPECT_EQ(result.status, 0) << kDelaysMs[i] << " ms\n" << result.err;
  }
  for (const ProcessHandle& monitor : monitors)
    EXPECT_TRUE(Eventually([&] { return monitor.HasExited(); }));
}

INSTANTIATE_TEST_SUITE_P(NoHarm, WhenTheMonitorGets, testing::Values(SIGKILL, SIGSTOP));

TEST(NoHarm, KillingTheProgramLeavesAReportAndNothingElse) {
  Shell("mkdir own");
  const Words isolated = {"env", "-C", "own", "TMPDIR=" + Scratch() + "/own",
                          "HOME=" + Scratch() + "/own"};
  for (const int delay : kDelaysMs) {
    Command run(isolated + Words{kCli, "run", "--fail-on", "never", "-o", "../report.json", "--"} +
                BusyProgramOnCue());
    ASSERT_TRUE(run.Prints("ready"));
    const ProcessHandle program(ThisMachine().ChildrenOf(run.pid()).at(0));
    const std::string socket = run.err();
    EXPECT_THAT(Contents("/proc/net/unix"), HasSubstr(socket));
    run.Send("go\n");
    std::this_thread::sleep_for(std::chrono::milliseconds(delay));
    program.Signal(SIGKILL);
    EXPECT_THAT(WithReport(run.Finish()).status, testing::AnyOf(-SIGKILL, 0)) << delay << " ms";
    EXPECT_THAT(Contents("/proc/net/unix"), Not(HasSubstr(socket)));

    Command preloaded(isolated + Preloaded("output=../report.json") + BusyProgramOnCue());
    ASSERT_TRUE(preloaded.Prints("ready"));
    const ProcessHandle monitor(MonitorOf(preloaded));
    preloaded.Send("go\n");
    std::this_thread::sleep_for(std::chrono::milliseconds(delay));
    kill(preloaded.pid(), SIGKILL);
    ASSERT_TRUE(Eventually([&] { return monitor.HasExited(); }));
    WithReport(preloaded.Finish());
  }
  EXPECT_EQ(Shell("ls -A own; ls -A | grep -v '^command-'").out, "own\n");
}

TEST(NoHarm, AnotherUserCanNeitherReadALedgerNorFeedTheMonitor) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  Command run(Words{kCli, "run", "-o", "report.json", "--"} + OnCue(Scenario("call_under_lock")));
  ASSERT_TRUE(run.Prints("ready"));
  const std::string program = std::to_string(ThisMachine().ChildrenOf(run.pid()).at(0));
  Save("stranger.py", R"(
import os, socket, struct, sys
name, pids = sys.argv[1], sys.argv[2:]
for pid in pids:
    for part in ("environ", "mem", "maps", "fd/0"):
        try:
            os.close(os.open(f"/proc/{pid}/{part}", os.O_RDONLY))
            print("could open", pid, part)
        except PermissionError:
            pass
for request in (1, 2, 3):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as monitor:
        monitor.connect("\0" + name)
        socket.send_fds(monitor, [struct.pack("32sI", b"0" * 32, request)], [os.memfd_create("chunk")])
        print("reply:", monitor.recv(1)))");
  const Result stranger = Execute(
      Unprivileged() + Words{"/usr/bin/python3", "stranger.py", run.err(), program, run.id()});
  EXPECT_EQ(stranger.out, "reply: b''\nreply: b''\nreply: b''\n") << stranger.err;
  EXPECT_THAT(Contents("report.json"), HasSubstr("\"kind\": \"unfinished\""));
  run.Send("go\n");
  ExpectReport(WithReport(run.Finish()), {.kind = "lock-held-dispatch", .mentions = {"!note:"}});
}

}  // namespace
}  // namespace waitgraph::test
