// Who could end a wait, and that unrelated threads do not change the answer.
#include <sys/syscall.h>

#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Words WithBystanders(const std::string& scenario) {
  return Words{"env", "BYSTANDERS=1"} + Scenario(scenario, "wakers");
}

// Nothing is left that could act, so these are ended with no timeout.
INSTANTIATE_TEST_SUITE_P(
    Wakers, Watched,
    testing::ValuesIn(std::vector<Expectation>{
        {"first_task_awaits_own_pool", "deadlock", {"its own work", "@pool_awaited"}, "wakers"},
        {"child_calls_parents_worker",
         "dead-executor",
         {"\"logger\"", "left behind by fork", "@forked_job"},
         "wakers"},
        {"child_destroys_parents_worker",
         "abandoned-lock",
         {"\"logger\"", "left behind by fork", "@forked_job"},
         "wakers"},
        {"child_needs_openmp_team", "dead-executor", {"RunTeam", "@forked_job"}, "wakers"},
        {"child_starts_worker_of_its_own", "", {"!suspected"}, "wakers"},
        {"idle_threads_of_every_past", "", {"!suspected"}, "wakers"},
    }),
    NameOfCase);

class BesideBystanders : public testing::TestWithParam<Expectation> {};

TEST_P(BesideBystanders, IsSuspectedWithNoTimeout) {
  Command run(Words{kCli, "run", "--"} + WithBystanders(GetParam().scenario));
  ASSERT_TRUE(run.Prints("Fix:")) << run.err();
  Outcome outcome;
  outcome.err = run.err();
  ExpectReport(outcome, {.mentions = GetParam().mentions + Words{"suspected " + GetParam().kind}});
}

INSTANTIATE_TEST_SUITE_P(
    Wakers, BesideBystanders,
    testing::ValuesIn(std::vector<Expectation>{
        {"signaller_needs_waiters_lock", "deadlock", {"device_mu", "@token_given"}},
        {"poster_needs_waiters_lock", "deadlock", {"device_mu", "@frame_posted"}},
        {"task_awaits_own_pool", "deadlock", {"its own work", "@pool_awaited", "@pool_idle"}},
        {"destructor_awaits_own_task", "deadlock", {"its own work", "~Uploader", "@token_given"}},
    }),
    NameOfCase);

class OverdueWait : public testing::TestWithParam<Expectation> {};

TEST_P(OverdueWait, IsExplainedAtTheTimeout) {
  ExpectReport(Watch(WithBystanders(GetParam().scenario), {"--timeout", "1.5"}), GetParam());
}

INSTANTIATE_TEST_SUITE_P(
    Wakers, OverdueWait,
    testing::ValuesIn(std::vector<Expectation>{
        {"joins_whom_only_it_feeds", "stall", {"signalled by \"main\"", "@token_given", "!early"}},
        {"signaller_has_exited", "stall", {"\"loader\"", "which has exited", "!early"}},
        {"worker_forgets_to_signal", "stall", {"never been signalled", "!early"}},
        {"stop_flag_is_set_without_mutex", "stall", {"too early", "@unguarded_stop"}},
        {"waits_without_predicate", "stall", {"too early", "@guarded_but_early"}},
        {"shared_poster_is_killed", "dead-executor", {"was killed", "@shared_post"}},
        {"shared_poster_exits", "stall", {"!killed", "!never been"}},
    }),
    NameOfCase);

TEST(Bystanders, LeaveAFindingAsItIsWithAndWithoutTheShim) {
  const std::string scenario = "first_signal_needs_waiters_lock";
  const Outcome alone = Watch(Scenario(scenario, "wakers"));
  ExpectReport(alone, {.kind = "deadlock", .mentions = {"device_mu", "@token_awaited"}});
  const Outcome watched = Watch(WithBystanders(scenario), {"--timeout", "1.5"});
  ASSERT_EQ(watched.kinds, alone.kinds) << watched.err;
  EXPECT_EQ(watched.report.findings.at(0).fingerprint, alone.report.findings.at(0).fingerprint);

  const Command program(WithBystanders(scenario));
  ASSERT_TRUE(AwaitThreadsIn(program.pid(), SYS_futex, 3));
  ExpectReport(Attach({program.id()}), {.kind = "deadlock", .mentions = {"@token_awaited"}});
}

// From glibc 2.41 on it hangs in the destruction, which stays a suspicion.
TEST(Wakers, ASharedConditionVariableLosesAWaiter) {
  Command run(Words{kCli, "run", "--"} + Scenario("shared_condition_loses_waiter", "wakers"));
  EXPECT_TRUE(run.Prints("[abandoned-lock"));
  EXPECT_TRUE(run.Prints("was killed"));
  EXPECT_TRUE(run.Prints(LineOf("shared_wait")));
}

}  // namespace
}  // namespace waitgraph::test
