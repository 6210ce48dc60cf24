// What has become of a lock's holder: interrupted, returned, yielded or spinning.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

// Under `waitgraph run` with no timeout, which may leave it standing. The kind is in words.
class Reported : public testing::TestWithParam<Expectation> {};

TEST_P(Reported, WhileItStands) {
  const Command run(Words{kCli, "run", "--"} + Scenario(GetParam().scenario, GetParam().build));
  ASSERT_TRUE(run.Prints("fingerprint")) << run.err();
  Outcome outcome;
  outcome.err = run.err();
  ExpectReport(outcome, {.mentions = GetParam().mentions + Words{GetParam().kind}});
}

std::vector<Expectation> InterruptedHolders() {
  return {
      {"handler_allocates", "deadlock", {"interrupted the allocator", "@handler_allocates"}},
      {"handler_tells_time", "deadlock", {"interrupted libc", "@handler_tells_time"}},
      {"handler_needs_lock", "deadlock", {"interrupted a lock's holder", "@interrupted_update"}},
  };
}

INSTANTIATE_TEST_SUITE_P(Handlers, Inspected,
                         testing::ValuesIn(AtBothLevels(InterruptedHolders(), "holders-")),
                         NameOfCase);
INSTANTIATE_TEST_SUITE_P(Handlers, Reported,
                         testing::ValuesIn(AtBothLevels(InterruptedHolders(), "holders-")),
                         NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    Holders, Reported,
    testing::ValuesIn(AtBothLevels(
        {
            {"early_return",
             "abandoned lock",
             {"returned with", "@query_table", "@await_requests"}},
            {"exception_in_a_task", "abandoned lock", {"returned with", "@change_table"}},
            {"relock_after_return", "deadlock", {"returned with", "@query_table"}},
            {"fiber_yields_with_lock", "deadlock", {"yielded with a lock held", "@refresh_table"}},
            {"spinlock_relock", "deadlock", {"spins", "@spinlock_taken", "@count_event"}},
        },
        "holders-")),
    NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    Holders, Inspected,
    testing::ValuesIn(AtBothLevels(
        {
            {"early_return", "stall", {"is idle", "@use_table", "@await_requests"}},
            {"fiber_yields_with_lock", "deadlock", {"runs fibers", "@use_table"}},
            {"spinlock_relock", "deadlock", {"spins", "@spinlock_taken", "@count_event"}},
            {"pthread_spinlock_relock", "stall", {"spins", "@pthread_spin"}},
            {"bare_flag_never_cleared", "stall", {"spins", "@bare_flag"}},
        },
        "holders-")),
    NameOfCase);

void ExpectLawful(const std::string& scenario, const std::string& sign) {
  for (const std::string build : {"holders-O0", "holders-O2"}) {
    Command program(Preloaded() + Scenario(scenario, build));
    ASSERT_TRUE(program.Prints(sign));
    const Outcome outcome = Attach({program.id()});
    EXPECT_THAT(outcome.kinds, IsEmpty()) << outcome.out;
    const Result result = program.Finish();
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, IsEmpty());
  }
}

TEST(Holders, MayOutliveTheFunctionsThatTookTheirLocks) {
  ExpectLawful("locks_outlive_their_takers", "held");
}

TEST(Holders, MayWaitForAThreadThatOnlySleeps) {
  const Command program(Scenario("slow_poster_for_a_holder", "holders-O2"));
  ASSERT_TRUE(program.Prints("held"));
  EXPECT_THAT(AttachUntil(program, "semaphore").kinds, IsEmpty());
}

TEST(Holders, ThatAreBusyAreNeitherSuspectedNorDisturbed) { ExpectLawful("busy_and_well", "busy"); }

}  // namespace
}  // namespace waitgraph::test
