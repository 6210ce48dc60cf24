// Lifecycles, affinity and teardown order.
#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

INSTANTIATE_TEST_SUITE_P(
    Lifecycles, Watched,
    testing::ValuesIn(AtBothLevels({
        {"orderly_shutdown"},
        {"work_after_close",
         "lifecycle",
         {"accepted work after it was closed", "@late_post", "@shut_closes", "@task_runs",
          "last task \"early\" finished", "1 task waiting to start and 1 finished"}},
        {"callback_while_closing"},
        {"callback_after_join", "lifecycle", {"after it was closed", "@stray_callback"}},
        {"destroyed_before_join",
         "lifecycle",
         {"before it was joined", "@never_joined", "1000 times"}},
        {"destroyed_with_queued_task", "lifecycle", {"with tasks in flight", "@forgotten_post"}},
        {"destroyed_with_running_task",
         "lifecycle",
         {"while \"runner\"", "created by \"", "destroyed by \"owner\""}},
        {"stale_task", "lifecycle", {"earlier generation", "generation 2", "@task_runs"}},
        {"stale_task_is_dropped"},
        {"worker_detaches_itself",
         "lifecycle",
         {"had detached itself", "worker detached by \"worker\"", "reaper"}},
        {"worker_joins_itself", "self-join", {"worker started on \"worker\"", "@owner_dies"}},
        {"worker_is_joined_by_owner"},
        {"objects_inherited_through_fork"},
        {"lender_dies_first",
         "lifecycle",
         {"\"cache\" was destroyed while object \"decoder\"", "\"decoder\" was running"}},
        {"loans_end_in_time"},
    })),
    NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    Affinity, Watched,
    testing::ValuesIn(AtBothLevels({
        {"destroyed_on_own_worker",
         "wrong-thread",
         {"on its own worker \"worker\"", "had created", "@owner_dies"}},
        {"destroyed_off_its_executor",
         "wrong-thread",
         {"\"window\" was destroyed on", "served by \"declared\""}},
        {"closed_off_its_executor", "wrong-thread", {"was closed on", "@closed_elsewhere"}},
        {"step_off_its_executor", "wrong-thread", {"step \"release\" ran on", "@step_invoked"}},
        {"destroyed_on_its_executor"},
        {"destroyed_after_its_loop_on_the_same_thread"},
        {"deleter_posted_to_exited_executor",
         "dead-executor",
         {"executor reaper", "@stranded_post", "last served by \"declared\""}},
        {"task_posted_to_exited_executor",
         "dead-executor",
         {"a task of object \"service\"", "\"flush\" queued"}},
        {"posted_before_and_between_runs"},
    })),
    NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    Steps, Watched,
    testing::ValuesIn(AtBothLevels({
        {"steps_in_order"},
        {"step_awaits_its_own_completion"},
        {"step_destroys_its_own_object"},
        {"step_before_prerequisite",
         "lifecycle",
         {"\"release\" started before step \"unsubscribe\"", "@step_invoked",
          "step \"unsubscribe\" returned"}},
        {"step_reentered", "lifecycle", {"entered again", "@step_invoked"}},
        {"step_completes_twice", "lifecycle", {"completed twice", "@second_completion"}},
        {"cycle_of_steps",
         "lifecycle",
         {"has a cycle", "comes after step \"destroy window\"", "@closes_the_cycle"}},
        {"wait_for_a_cycle_of_steps", "deadlock", {"between 2 steps", "@blocks_on_step"}},
        {"loop_blocks_on_its_own_step",
         "deadlock",
         {"!suspected", "1 thread and 2 steps", "executor ui", "object \"plugin\" is running"}},
        {"step_waits_for_a_later_one", "deadlock", {"!suspected", "being run by \"main\""}},
        {"step_queued_on_exited_loop",
         "dead-executor",
         {"step \"release\" was posted", "@stranded_step"}},
        {"leaked_step_queued_on_exited_loop", "dead-executor", {"step \"release\" was posted"}},
        {"wait_for_step_on_exited_loop", "dead-executor", {"executor ui", "@blocks_on_step"}},
        {"wait_for_step_after_leaving_its_loop", "dead-executor", {"has left it"}},
        {"drain_inside_own_callback",
         "deadlock",
         {"!suspected", "the tasks of object \"stream\"", "@drain_waits", "\"on error\" started"}},
        {"drain_blocks_the_loop_of_its_task",
         "deadlock",
         {"!suspected", "task \"repaint\" waits for executor ui", "@repaint_queued"}},
        {"drain_runs_the_tasks_itself"},
    })),
    NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    Misuse, Watched,
    testing::ValuesIn(std::vector<Expectation>{
        {"unknown_object", "annotation-misuse", {"before its creation"}},
        {"null_object_name", "annotation-misuse", {"was null"}},
        {"huge_object_name", "annotation-misuse", {"longer than"}},
        {"unbalanced_work_scope", "annotation-misuse", {"had not begun"}},
        {"thread_ends_inside_a_task", "annotation-misuse", {"ended inside", "@never_ended"}},
    }),
    NameOfCase);

TEST(Misuse, NeverCrashesTheProgram) {
  const Outcome outcome =
      Watch(Scenario("annotations_at_random"), {"--fail-on", "never", "--on-deadlock", "wait"});
  EXPECT_EQ(outcome.out, "survived\n");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.kinds, testing::Contains("annotation-misuse"));
}

TEST(TrackedObjects, ThatFindNoRoomAreNotedAndNotBlamed) {
  ExpectReport(Watch(Scenario("more_live_objects_than_fit")), {.mentions = {"ran out of room"}});
}

TEST(TrackedObjects, MillionsFitInASmallLedger) {
  Command program(Preloaded("output=report.json") + Scenario("millions_of_objects"));
  ASSERT_TRUE(program.Prints("done"));
  const std::string maps = Contents("/proc/" + program.id() + "/maps");
  uint64_t size = 0;
  for (const std::string_view line : Lines(maps)) {
    if (!Contains(line, "waitgraph-ledger")) continue;
    const std::vector<std::string_view> range = Split(line, "- ");
    size +=
        ParseNumber<uint64_t>(range[1], 16).value() - ParseNumber<uint64_t>(range[0], 16).value();
  }
  EXPECT_GT(size, 0U);
  EXPECT_LE(size, uint64_t{4} << 20);
  ExpectReport(WithReport(program.Finish()),
               {.kind = "lifecycle", .mentions = {"\"last\"", "!note:"}});
}

const Expectation kStuckInShutdown{
    .kind = "stall",
    .mentions = {
        "1 object in the middle of shutdown", "\"service\" is draining, with 1 task running",
        "waits for 1 running task on \"worker\"", "waits for the exit of its worker",
        "waits for step \"flush\", which is waiting", "comes after \"flush\"",
        "its borrower \"client\"", "last task \"upload\" started on \"worker\"", "!\"idle\""}};

TEST(Shutdowns, AreListedByAttachAndFromACore) {
  const Command program(Preloaded() + Scenario("stuck_in_shutdown"));
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  ExpectReport(Attach({program.id()}), kStuckInShutdown);
  ASSERT_EQ(Execute({"gcore", program.id()}).status, 0);
  const Result shown =
      Execute({kCli, "show", "-o", "report.json", "-o", "saved.json", "core." + program.id()});
  ExpectReport(WithReport(shown), kStuckInShutdown);
  EXPECT_EQ(Execute({kCli, "show", "saved.json"}).out, shown.out);
}

TEST(Shutdowns, GiveAStallItsTimeline) {
  ExpectReport(
      Watch(Scenario("stuck_in_shutdown"), {"--timeout", "2"}),
      {.kind = "stall", .mentions = {"\"service\" is draining", "drain began by \"main\""}});
}

Outcome UnloadCodec(const std::string& mode) {
  return Watch({BUILD_DIR "/tests/scenarios/programs/codec_host",
                BUILD_DIR "/tests/scenarios/programs/libcodec_plugin.so", mode});
}

TEST(PluginInC, UnloadedWhileItsObjectLives) {
  ExpectReport(UnloadCodec("object_lives"),
               {.kind = "lifecycle",
                .mentions = {"libcodec_plugin.so was unloaded while its object \"codec\"",
                             "@codec_opened", "@codec_unloaded"}});
}

TEST(PluginInC, UnloadedWithACallbackInFlight) {
  ExpectReport(
      UnloadCodec("callback_in_flight"),
      {.kind = "lifecycle", .mentions = {"callback of object \"stream\"", "BeginCallback"}});
}

TEST(PluginInC, IsNamedForALockThatItLeftHeldThoughAnotherHasTakenItsPlace) {
  const std::string folder = BUILD_DIR "/tests/scenarios/programs/";
  ExpectReport(
      Watch({folder + "leaky_host", folder + "libleaky_First.so", folder + "libleaky_Later.so"}),
      {.kind = "deadlock", .mentions = {"TakeFirst", "!TakeLater"}});
}

TEST(PluginInC, UnloadedInOrder) { ExpectReport(UnloadCodec("in_order"), {}); }

TEST(Examples, OwnedWorkerJoinsItself) {
  ExpectReport(Watch({BUILD_DIR "/examples/owned_worker", "broken"}),
               {.kind = "self-join",
                .mentions = {"~Service", "last shared_ptr", "last task \"refresh\" finished"}});
}

TEST(Examples, OwnedWorkerHasThreeSilentFixes) {
  const Outcome outcome = Watch({BUILD_DIR "/examples/owned_worker", "fixed"});
  EXPECT_EQ(outcome.out,
            "shared executor: 1000 rounds\ntwo-phase close: 1000 rounds\nreaper: 1000 rounds\n");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.status, 0);
}

TEST(Examples, PluginTeardownKeepsItsSymbols) {
  ExpectReport(Watch({BUILD_DIR "/examples/plugin_teardown", "broken"}),
               {.kind = "lifecycle",
                .mentions = {"\"drain\" started before step \"unsubscribe\"", "Decoder::Drain()",
                             "decoder.cc:"}});
}

TEST(Examples, PluginTeardownFixedIsSilent) {
  const Outcome outcome = Watch({BUILD_DIR "/examples/plugin_teardown", "fixed"});
  EXPECT_EQ(outcome.out, "1000 rounds\n");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.status, 0);
}

}  // namespace
}  // namespace waitgraph::test
