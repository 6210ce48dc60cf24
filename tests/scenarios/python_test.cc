// Python's frames, locks and joins, in each release that has a layout.
#include <sys/syscall.h>
#include <unistd.h>

#include <random>

#include "libwaitgraph/capture/target.h"
#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/runtimes/interpreter.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

constexpr char kDebiansPython[] = "/usr/bin/python3";

Words PythonScenario(const std::string& name, const std::string& python = kDebiansPython) {
  return {python, SOURCE_DIR "/tests/scenarios/programs/neighbours/threads.py", name};
}

class Python : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "debian") python_ = BUILD_DIR "/python3." + GetParam() + "/bin/python3";
    if (access(python_.c_str(), X_OK) != 0) GTEST_SKIP() << python_ << " is missing";
  }

  Outcome AttachTo(const std::string& scenario, size_t parked_threads) const {
    const Command program(PythonScenario(scenario, python_));
    EXPECT_TRUE(AwaitThreadsIn(program.pid(), SYS_futex, parked_threads) &&
                AwaitStandstill(program.pid()))
        << program.err();
    return Attach({program.id()});
  }

  std::string python_ = kDebiansPython;
};

TEST_P(Python, AWithBlockTellsWhoHoldsALock) {
  ExpectReport(AttachTo("finalizer_relocks", 1),
               {.kind = "deadlock",
                .mentions = {"suspected", "Python Lock journal_lock", "@py_journal",
                             "Upload.__del__", "@py_finalizer", "!_PyEval_EvalFrameDefault"}});
  ExpectReport(AttachTo("queue_reentered", 1),
               {.kind = "deadlock", .mentions = {"Python Lock Jobs.mutex", "@py_reenters"}});
}

TEST_P(Python, ACycleThroughAnRlockAndAJoinIsProvenInACore) {
  const Command program(PythonScenario("hold_and_join", python_));
  ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_futex, 3) && AwaitStandstill(program.pid()));
  ASSERT_EQ(Execute({"gcore", program.id()}).status, 0);
  ExpectReport(WithReport(Execute({kCli, "show", "-o", "report.json", "core." + program.id()})),
               {.kind = "deadlock",
                .mentions = {"!suspected", "Python RLock Account.guard", "held by \"reporter\"",
                             "the exit of \"teller\"", "Account.überweise", "@py_wants_rlock",
                             "@py_joins"}});
}

TEST_P(Python, ItsFramesStandAmongTheNativeOnes) {
  const Outcome outcome = AttachTo("native_mutex_in_callback", 1);
  ExpectReport(outcome, {.kind = "deadlock", .mentions = {"@py_callback", "@py_sorts"}});
  const Snapshot& snapshot = outcome.report.snapshot;
  Words order;
  for (const Frame& frame : snapshot.stacks[snapshot.actors.rows.at(0).stack.value()].frames) {
    if (frame.file.ends_with("threads.py") || frame.function.starts_with("qsort_r"))
      order.push_back(frame.function);
  }
  EXPECT_THAT(order, ElementsAre("native_mutex_in_callback.<locals>.compare", "qsort_r",
                                 "native_mutex_in_callback", "<module>"));
}

TEST_P(Python, ALockThatMayHaveChangedHandsHasNoHolder) {
  for (const auto& [scenario, parked, locks] :
       {std::tuple("lock_as_signal", 5U, 3), std::tuple("condition_lets_go", 1U, 1)}) {
    const Outcome outcome = AttachTo(scenario, parked);
    ExpectReport(outcome, {.mentions = {"!held by"}});
    EXPECT_EQ(std::ranges::count(outcome.report.snapshot.resources.rows, ResourceKind::kPythonLock,
                                 &Resource::kind),
              locks);
  }
}

TEST_P(Python, AServiceThatAwaitsASignalIsIdle) {
  ExpectReport(AttachTo("idle_service", 2),
               {.mentions = {"Python Queue jobs", "Python Event stop", "\"worker\""}});
}

INSTANTIATE_TEST_SUITE_P(Releases, Python, testing::Values("debian", "12", "13", "14"),
                         [](const auto& each) { return each.param; });

TEST(PythonUnderTheShim, InvertedRlocksAreEnded) {
  ExpectReport(Watch(PythonScenario("rlocks_inverted"), {"--timeout", "60"}),
               {.kind = "deadlock",
                .mentions = {"!suspected", "!timed out", "Python RLock stock", "@py_takes_first",
                             "@py_wants_second"}});
}

TEST(PythonProcesses, AJoinBeforeTheQueueIsDrainedIsACycle) {
  const Command program(PythonScenario("join_before_drain"));
  ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_wait4, 1) && AwaitStandstill(program.pid()));
  ExpectReport(Attach({program.id()}),
               {.kind = "deadlock", .mentions = {"@py_joins_child", "QueueFeederThread"}});
}

TEST(PythonProcesses, AnRlockIsAbandonedInAForkedChild) {
  const Command program(PythonScenario("rlock_left_by_fork"));
  ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_wait4, 1) && AwaitStandstill(program.pid()));
  ExpectReport(Attach({program.id()}),
               {.kind = "abandoned-lock", .mentions = {"log_lock", "@py_child_locks", "fork"}});
}

// Loses some reads, or flips a bit in them.
class UnreliableMemory final : public Memory {
 public:
  UnreliableMemory(const Memory& real, uint32_t seed) : real_(real), seed_(seed), random_(seed) {}

  bool garbles() const { return seed_ % 2 == 0; }

  size_t ReadSome(Address address, std::span<std::byte> into) const override {
    const size_t size = real_.ReadSome(address, into);
    if (size == 0 || random_() % (20 + seed_ * 10) != 0) return size;
    if (!garbles()) return 0;
    into[random_() % size] ^= std::byte{1} << random_() % 8;
    return size;
  }

 private:
  const Memory& real_;
  uint32_t seed_;
  mutable std::mt19937 random_;
};

TEST(PythonMemory, ThatCannotBeReadCostsFramesAndNamesNoWrongHolder) {
  for (const std::string scenario : {"rlocks_inverted", "condition_lets_go"}) {
    const Command program(PythonScenario(scenario));
    ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_futex, 1) && AwaitStandstill(program.pid()));
    Target target(ThisMachine().Look(program.pid()).value());
    const ThreadState& waiter = target.threads.back();
    const Address semaphore{waiter.call.value().arguments[0]};
    const pid_t holder = scenario == "rlocks_inverted" ? program.pid() : 0;
    int explained = 0;
    constexpr int kRounds = 200;
    for (uint32_t seed = 0; seed < kRounds; ++seed) {
      const UnreliableMemory memory(*target.memory, seed);
      const auto interpreter = target.runtimes->OpenInterpreter(
          {target.view(), memory, *target.runtimes, target.AsScene().symbols});
      if (interpreter == nullptr) continue;
      EXPECT_LE(interpreter->StackOf(waiter.tid).size(), 8U);
      const std::optional<InterpretedWait> wait = interpreter->ExplainWait(waiter.tid, semaphore);
      if (!wait) continue;
      ++explained;
      if (!memory.garbles()) {
        EXPECT_THAT(wait->owner, testing::AnyOf(0, holder)) << seed;
        EXPECT_FALSE(wait->is_owner_gone) << seed;
      }
    }
    EXPECT_GT(explained, 0);
    EXPECT_LT(explained, kRounds);
  }
}

}  // namespace
}  // namespace waitgraph::test
