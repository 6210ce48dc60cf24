// What one thread had to wait for from another rules a prediction out, and nothing less does.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Expectation KeptApart(const std::string& scenario) { return {scenario, "", {"!note:"}, "signals"}; }

Expectation Inverted(const std::string& scenario) {
  return {scenario, "lock-order", {"config_mu", "pool_mu"}, "signals"};
}

INSTANTIATE_TEST_SUITE_P(
    Signals, Watched,
    testing::ValuesIn(std::vector<Expectation>{
        KeptApart("after_future"),
        KeptApart("after_latch"),
        KeptApart("after_std_semaphore"),
        KeptApart("after_condition"),
        KeptApart("after_two_posts_and_a_relay"),
        KeptApart("phases_of_a_barrier"),
        KeptApart("after_once"),
        KeptApart("after_static"),
        KeptApart("tasks_for_a_busy_worker"),
        KeptApart("join_after_semaphore"),
        KeptApart("many_joins_after_one_semaphore"),
        KeptApart("after_dead_owner"),
        KeptApart("after_many_signals_and_threads"),
        Inverted("repeated_after_the_signal"),
        Inverted("repeated_after_many_signals"),
        Inverted("post_that_another_gives_too"),
        Inverted("post_that_the_waiter_gives_too"),
        Inverted("broadcast_that_another_gives_too"),
        Inverted("semaphore_as_a_lock"),
        Inverted("std_semaphore_as_a_lock"),
        Inverted("woken_in_vain_then_timed_out"),
        Inverted("periodic_job_that_was_woken_once"),
        Inverted("between_the_change_and_its_signal"),
        Inverted("before_once"),
        Inverted("waits_with_one_lock_held"),
        Inverted("task_posted_before_the_order"),
        Inverted("one_inversion_among_many_threads"),
        {"join_though_taken_after_the_post", "lock-held-join", {"config_mu"}, "signals"},
    }),
    NameOfCase);

TEST(Signals, ThatRuleAnOrderOutAreListedByStrict) {
  const Outcome outcome = Watch(Scenario("after_future", "signals"), {"--strict"});
  ExpectReport(outcome, {.mentions = {"ruled out", "had to wait for a signal"}});
  EXPECT_EQ(outcome.status, 0);
}

TEST(Signals, OppositeOrdersOnOneWorkerOfAPoolAreAHint) {
  const Outcome outcome =
      Watch(Scenario("both_orders_on_one_worker_of_two", "signals"), {"--strict"});
  EXPECT_THAT(outcome.kinds, IsEmpty());
  EXPECT_THAT(outcome.err, HasSubstr("one worker of a pool took both orders"));
  EXPECT_EQ(outcome.status, 0);
}

}  // namespace
}  // namespace waitgraph::test
