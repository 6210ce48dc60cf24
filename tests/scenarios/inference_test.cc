// A lock's own wait is no call, and a stack is shown only with a thread that ran it.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

std::vector<Expectation> InBuilds(const Words& builds, const std::vector<Expectation>& cases) {
  std::vector<Expectation> all;
  for (const std::string& build : builds) {
    for (Expectation each : cases) {
      each.build = build;
      all.push_back(std::move(each));
    }
  }
  return all;
}

const Words kBothLevels = {"inferenceO0", "inferenceO2"};
const Words kNoSuspicion = {"!waitgraph"};

INSTANTIATE_TEST_SUITE_P(HomeMadeLocks, Watched,
                         testing::ValuesIn(InBuilds(kBothLevels,
                                                    {
                                                        {"futex_lock_after_post"},
                                                        {"semaphore_lock_after_post"},
                                                        {"condvar_lock_after_post"},
                                                        {"lock_between_post_and_reply",
                                                         "lock-held-dispatch",
                                                         {"executor disk", "!times"}},
                                                    })),
                         NameOfCase);

INSTANTIATE_TEST_SUITE_P(SlowLocks, Watched,
                         testing::ValuesIn(std::vector<Expectation>{
                             {"slow_lock_after_post_to_own_queue", "", kNoSuspicion, "inferenceO2"},
                             {"slow_wait_after_condvar_lock", "", kNoSuspicion, "inferenceO0"},
                             {"slow_wait_after_lock_of_exited_thread", "", kNoSuspicion,
                              "inferenceO2"},
                             {"attach_under_lock", "", kNoSuspicion, "glib"},
                             {"slow_python_lock", "", kNoSuspicion, "python"},
                             {"slow_semaphore_without_gil", "", kNoSuspicion, "python"},
                         }),
                         NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    OwnQtLoop, Watched,
    testing::ValuesIn(InBuilds({"qt5", "qt6"},
                               {
                                   {"slow_mutex", "", kNoSuspicion},
                                   {"slow_semaphore", "", kNoSuspicion},
                                   {"slow_future", "", kNoSuspicion},
                                   {"blocking_signal_to_itself", "deadlock", {"with itself"}},
                               })),
    NameOfCase);

const Words kOwnCallers = {"OnTypeFound", "Teardown", "AddChild<0>", "!Startup"};

INSTANTIATE_TEST_SUITE_P(
    OwnStacks, Watched,
    testing::ValuesIn(InBuilds(kBothLevels,
                               {
                                   {"site_first_reached_by_main", "lock-order", kOwnCallers},
                                   {"site_first_reached_by_exited_threads", "lock-order",
                                    kOwnCallers},
                                   {"site_first_reached_by_same_thread", "lock-order", kOwnCallers},
                               })),
    NameOfCase);

TEST(RunningThread, HasItsStackMarkedAsLaterThanItsLocks) {
  Command program(Preloaded() + Scenario("holder_keeps_running", "inferenceO2"));
  ASSERT_TRUE(program.Prints("ready"));
  const Snapshot snapshot = Attach({program.id()}).report.snapshot;
  for (const Actor& thread : snapshot.actors.rows) {
    ASSERT_TRUE(thread.stack);
    if (thread.activity == Activity::kRunning && thread.tid != program.pid()) {
      EXPECT_TRUE(snapshot.stacks[thread.stack.value_or(StackId{})].is_read_later);
      return;
    }
  }
  ADD_FAILURE() << "no thread runs";
}

}  // namespace
}  // namespace waitgraph::test
