// Synchronous calls to hand-written queues, and the annotations.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

INSTANTIATE_TEST_SUITE_P(Inferred, Watched,
                         testing::ValuesIn(AtBothLevels({
                             {"call_under_lock",
                              "lock-held-dispatch",
                              {"executor disk", "document_mu", "@save_locks", "@save_calls",
                               "3 times", "not been seen"}},
                             {"call_under_lock_that_the_target_takes",
                              "lock-held-dispatch",
                              {"@decode", "can deadlock today"}},
                             {"call_needs_the_held_lock",
                              "deadlock",
                              {"suspected", "executor disk", "@decode", "@save_locks"}},
                             {"calls_without_locks"},
                             {"post_under_lock"},
                         })),
                         NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    Declared, Watched,
    testing::ValuesIn(AtBothLevels({
        {"declared_call_under_lock",
         "lock-held-dispatch",
         {"mutex the document", "executor disk", "predicted", "!inferred", "@save_calls"}},
        {"declared_call_needs_the_held_lock",
         "deadlock",
         {"!suspected", "executor disk", "@decode"}},
        {"declared_call_to_itself", "deadlock", {"!suspected", "with itself", "executor ui"}},
        {"declared_call_waits_with_its_mutex"},
        {"lock_held_at_callback", "lock-held-dispatch", {"@expect_no_locks", "!times"}},
        {"wrong_executor",
         "wrong-thread",
         {"executor ui", "\"main\"", "\"declared\"", "@expect_on", "!times"}},
        {"unknown_executor", "annotation-misuse", {"before its creation"}},
        {"unbalanced_call_scope", "annotation-misuse", {"had not begun"}},
        {"home_made_lock", "deadlock", {"lock cache", "!suspected"}},
    })),
    NameOfCase);

const Words kProgramInC = {BUILD_DIR "/tests/scenarios/programs/annotated_c",
                           BUILD_DIR "/tests/scenarios/programs/libannotated_plugin.so"};

TEST(Annotations, WorkFromCWithoutPieAndInAnUnloadedPlugin) {
  ExpectReport(Watch(kProgramInC),
               {.kind = "lock-held-dispatch", .mentions = {"mutex listeners", "@plugin_callback"}});
}

TEST(Annotations, DoNothingWithoutTheShim) {
  EXPECT_EQ(Execute(kProgramInC).status, 0);
  EXPECT_EQ(Execute(Scenario("wrong_executor")).status, 0);
}

TEST(Examples, BankDeadlocks) {
  ExpectReport(Watch({BUILD_DIR "/examples/bank"}),
               {.kind = "deadlock", .mentions = {"OpenAudit"}});
}

TEST(Examples, LayersCallsUpwards) {
  ExpectReport(
      Watch({BUILD_DIR "/examples/layers"}, {"--executors", "-o", "calls.dot"}),
      {.kind = "executor-cycle",
       .mentions = {"executor disk in layer 1 calls executor ui in layer 2", "ShowProgress"}});
  EXPECT_THAT(Contents("calls.dot"), HasSubstr("SaveDocument"));
  EXPECT_EQ(Execute({"dot", "-Tsvg", "calls.dot"}).status, 0);
}

}  // namespace
}  // namespace waitgraph::test
