// Tasks, named locks and remote calls on one machine, and --on-finding.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

INSTANTIATE_TEST_SUITE_P(
    Tasks, Watched,
    testing::ValuesIn(AtBothLevels({
        {"cycle_of_async_locks",
         "deadlock",
         {"between 2 tasks", "!suspected", "async lock checking", "async lock savings",
          "@task_waits", "@task_takes", "Cheapest to abort: task"}},
        {"async_locks_in_order"},
        {"polling_for_a_slow_task"},
        {"task_awaits_a_task_that_needs_its_lock",
         "deadlock",
         {"waits for task \"child\"", "held by task \"parent\""}},
        {"loop_blocks_on_its_own_task",
         "deadlock",
         {"!suspected", "needs executor io in order to resume", "@blocks_on_task",
          "@fetch_created"}},
        {"other_thread_blocks_on_task"},
        {"task_needs_the_blocked_threads_lock",
         "deadlock",
         {"journal_mu", "being run by \"declared\""}},
        {"pool_blocks_on_its_own_tasks",
         "pool-starvation",
         {"all 2 threads of executor pool", "!suspected"}},
        {"mutex_across_suspension",
         "lock-held-dispatch",
         {"across a suspension: mutex journal_mu in task \"flush\"", "@flush_locks",
          "@flush_suspends"}},
        {"no_mutex_across_suspension"},
        {"loop_stops_with_tasks_suspended"},
        {"await_without_traced", "annotation-misuse", {"without Traced", "!deadlock"}},
        {"awaits_without_traced_in_two_functions",
         "annotation-misuse",
         {"without Traced", "!deadlock"}},
        {"thread_awaits_a_task_without_traced",
         "annotation-misuse",
         {"without Traced", "!deadlock"}},
        {"tasks_start_inside_each_other"},
        {"task_resumed_twice", "annotation-misuse", {"was not suspended"}},
    })),
    NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    Services, Watched,
    testing::ValuesIn(AtBothLevels({
        {"cycle_of_named_locks",
         "deadlock",
         {"!suspected", "named lock order:42", "named lock stock:7", "@named_waits",
          "@named_takes"}},
        {"callee_needs_the_callers_lock",
         "deadlock",
         {"the reply of inventory to request request-1", "@calls_service", "@serves"}},
        {"cycle_through_a_forwarded_id", "deadlock", {"between 2 threads", "the reply of gateway"}},
        {"forwarded_id_and_a_slow_stranger"},
        {"named_lock_over_a_call",
         "lock-held-dispatch",
         {"named lock order:42 over a call to service inventory", "@named_takes"}},
        {"mutex_over_a_call", "lock-held-dispatch", {"cart_mu over a call"}},
        {"classes_in_both_orders", "lock-order", {"classes order and stock", "order:1", "stock:2"}},
        {"two_of_a_class_in_both_orders", "lock-order", {"class account", "order of their names"}},
        {"classes_with_an_excuse"},
        {"lock_used_past_its_lease", "lease", {"order:42 was released", "its lease of 20 ms"}},
        {"lease_renewed_too_late", "lease", {"was renewed", "!times"}},
        {"lease_renewed_in_time"},
        {"callee_past_a_deadline_that_it_knows",
         "lease",
         {"a callee held named lock stock:7", "gives up after 50 ms"}},
        {"callee_past_a_deadline_of_its_caller",
         "lease",
         {"gives up after 50 ms", "@calls_service"}},
        {"callee_within_the_deadline"},
        {"heavy_lock_traffic"},
    })),
    NameOfCase);

using testing::UnorderedElementsAre;

TEST(Services, OrdersAreFollowedThroughCalls) {
  const Outcome outcome = Watch(Scenario("classes_in_both_orders_through_calls"));
  EXPECT_THAT(outcome.kinds, UnorderedElementsAre("lock-held-dispatch", "lock-order"))
      << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("took named lock stock:7"));
}

TEST(Services, ACallMayNotOutlastALease) {
  const Outcome outcome = Watch(Scenario("call_outlasts_the_lease"));
  EXPECT_THAT(outcome.kinds, UnorderedElementsAre("lock-held-dispatch", "lease"));
  EXPECT_THAT(outcome.err,
              HasSubstr("lease of 30.0 s, is held over a call with a deadline of 60.0 s"));
}

TEST(Services, ACycleThatATimeoutBreaksIsReportedAndLeftAlone) {
  const Outcome outcome = Watch(Scenario("cycle_that_a_timeout_breaks"), {"--fail-on", "never"});
  ExpectReport(outcome, {.kind = "deadlock",
                         .mentions = {"Only a timeout will break this", "!ending", "!withdrawn"}});
  EXPECT_LT(outcome.report.findings.at(0).time_left_ms.value(), 3000U);
  EXPECT_EQ(outcome.status, 0);
}

TEST(Services, AttachAndShowMergeThem) {
  const Command orders(Preloaded() + Scenario("order_then_stock"));
  const Command inventory(Preloaded() + Scenario("stock_then_order"));
  ASSERT_TRUE(orders.Prints("both held") && inventory.Prints("both held"));
  ASSERT_TRUE(Eventually([&] { return !Attach({orders.id(), inventory.id()}).kinds.empty(); }));
  ExpectReport(Attach({orders.id(), inventory.id()}),
               {.kind = "deadlock", .mentions = {"!suspected"}});
  ExpectReport(Attach({orders.id(), "-o", "a.json"}), {.mentions = {"stock:7, owner unknown"}});
  Attach({inventory.id(), "-o", "b.json"});
  const Outcome merged =
      WithReport(Execute({kCli, "show", "-o", "report.json", "a.json", "b.json"}));
  ExpectReport(merged, {.kind = "deadlock",
                        .mentions = {"suspected", "cannot be confirmed", "@named_takes"}});
  EXPECT_EQ(merged.status, 66);
}

TEST(Services, ShowFindsOrdersAcrossFinishedRuns) {
  ExpectReport(Watch(Scenario("order_before_stock"), {"-o", "a.json"}), {});
  ExpectReport(Watch(Scenario("stock_before_order"), {"-o", "b.json"}), {});
  ExpectReport(WithReport(Execute({kCli, "show", "-o", "report.json", "a.json", "b.json"})),
               {.kind = "lock-order", .mentions = {"classes order and stock"}});
}

TEST(OnFinding, GetsTheFindingBeforeTheProcessIsEnded) {
  Save("hook.py", R"(
import json, os, sys
finding = json.load(sys.stdin)
victim = finding["victim"]
assert finding["snapshot"]["actors"][victim["actor"]]["tid"] == victim["id"]
assert "LD_PRELOAD" not in os.environ
os.kill(victim["pid"], 0)
print("hook:", finding["kind"], victim["kind"], victim["reason"]))");
  const std::string hook = "/usr/bin/python3 hook.py";
  for (const Outcome& outcome : {Watch(Scenario("inversion"), {"--on-finding", hook}),
                                 WatchPreloaded(Scenario("inversion"), "on-finding=" + hook)}) {
    EXPECT_THAT(outcome.err, HasSubstr("hook: deadlock thread it holds 1 known lock"));
    EXPECT_THAT(outcome.out, IsEmpty());
  }
}

TEST(OnFinding, AFailureIsSaidAndChangesNothing) {
  const Outcome outcome = Watch(Scenario("mutex_over_a_call"), {"--on-finding", "exit 3"});
  EXPECT_THAT(outcome.err, HasSubstr("failed with status 3"));
  EXPECT_EQ(outcome.status, 66);
}

TEST(Examples, AsioTasks) {
  ExpectReport(Watch({BUILD_DIR "/examples/asio_tasks", "broken"}),
               {.kind = "deadlock",
                .mentions = {"task \"save\"", "async lock savings", "asio_tasks.cc:69", "Transfer(",
                             "!main "}});
  const Outcome fixed = Watch({BUILD_DIR "/examples/asio_tasks", "fixed"});
  EXPECT_EQ(fixed.out + fixed.err, "save done\nspend done\n");
}

}  // namespace
}  // namespace waitgraph::test
