// Deadlocks predicted from runs that finish.
#include "libwaitgraph/report/blind_spots.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

const Words kBothEdges = {"cache_mu",      "lru_mu",       "@insert_outer",
                          "@insert_inner", "@evict_outer", "@evict_inner"};

INSTANTIATE_TEST_SUITE_P(
    Orders, Watched,
    testing::ValuesIn(AtBothLevels({
        {"opposite_orders", "lock-order", kBothEdges + Words{"\"first\"", "\"later\""}},
        {"gate_dropped_once", "lock-order", kBothEdges},
        {"gate_that_both_only_read", "lock-order", kBothEdges},
        {"sequenced_once_but_not_later", "lock-order", kBothEdges},
        {"ring_of_50_orders", "lock-order", {"and 47 more"}},
        {"spinlock_and_rwlock_orders", "lock-order", {"spinlock", "rwlock"}},
        {"thousand_instances", "lock-order", {"1000 times"}},
        {"readers_behind_writers", "lock-order", {"prefers writers"}},
        {"reread_with_a_writer_about", "lock-order", {"read lock twice"}},
        {"one_inversion_in_a_million", "lock-order", {"Transfer", "!note:"}},
        {"inversion_with_one_short_lived_lock", "lock-order", {"gate_mu"}},
        {"short_lived_locks_under_another_outer_lock"},
        {"readers_before_writers"},
        {"guarded_by_a_gate"},
        {"one_side_tries"},
        {"both_orders_on_one_thread"},
        {"ordered_by_join"},
        {"new_locks_at_old_addresses"},
        {"join_under_needed_lock", "lock-held-join", {"lru_mu", "@join_holds", "@insert_inner"}},
        {"join_under_unrelated_lock"},
        {"join_after_announced_end"},
    })),
    NameOfCase);

TEST(Strict, ListsWhatWasRuledOutWithoutFailing) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"guarded_by_a_gate", "common outer lock"},  {"one_side_tries", "only tries"},
      {"both_orders_on_one_thread", "two places"}, {"ordered_by_join", "in sequence"},
      {"readers_before_writers", "readers alone"}, {"new_locks_at_old_addresses", "same address"}};
  for (const auto& [scenario, reason] : cases) {
    const Outcome outcome = Watch(Scenario(scenario), {"--strict"});
    ExpectReport(outcome, {.mentions = {"ruled out", reason}});
    EXPECT_EQ(outcome.report.ruled_out.size(), 1U) << scenario;
    EXPECT_EQ(outcome.status, 0);
  }
  ExpectReport(Watch(Scenario("opposite_orders"), {"--strict"}),
               {.kind = "lock-order", .mentions = {"!ruled out"}});
}

TEST(OrderMemory, ForgetsDeadLocksAndLosesNothing) {
  ExpectReport(Watch(Scenario("inversion_after_millions_of_dead_locks"), {"--order-memory", "64"}),
               {.kind = "lock-order", .mentions = {"@evict_inner", "!note:"}});
}

TEST(OrderMemory, SaysWhenTheBudgetRunsOut) {
  const Outcome outcome = Watch(Scenario("one_inversion_in_a_million"), {"--order-memory", "1"});
  EXPECT_THAT(DescribeBlindSpots(outcome.report.snapshot),
              ElementsAre(HasSubstr("raise --order-memory")));
}

TEST(Orders, AreReportedUnderABarePreloadBeforeTheExit) {
  const Outcome outcome = WatchPreloaded(Scenario("opposite_orders"));
  ExpectReport(outcome, {.kind = "lock-order", .mentions = kBothEdges});
  EXPECT_EQ(outcome.status, 66);
}

}  // namespace
}  // namespace waitgraph::test
