// The shim reads, takes and keeps nothing that is the program's, and still sees what it did before.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Words Intrusion(const std::string& name, const std::string& level = "O2") {
  return {BUILD_DIR "/tests/scenarios/programs/intrusion/intrusion-" + level, name};
}

void ExpectUnnoticed(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.kinds, IsEmpty());
}

class Unnoticed : public testing::TestWithParam<const char*> {};

TEST_P(Unnoticed, UnderRun) { ExpectUnnoticed(Watch(Intrusion(GetParam()))); }

INSTANTIATE_TEST_SUITE_P(Intrusion, Unnoticed,
                         testing::Values("guard_pages", "failing_dlopen", "optional_symbols",
                                         "every_key", "timer_threads", "threads_that_hold_many",
                                         "freed_while_locked", "jumps_out_of_spinning",
                                         "shared_spinlock"),
                         [](const auto& named) { return std::string(named.param); });

TEST(Intrusion, FollowsNoFramePointerIntoAGuardPage) {
  ExpectUnnoticed(Watch(Intrusion("guard_pages", "O0")));
}

TEST(Intrusion, IsUnnoticedUnderABarePreload) {
  for (const char* name : {"guard_pages", "optional_symbols", "every_key"}) {
    ExpectUnnoticed(WatchPreloaded(Intrusion(name)));
  }
}

TEST(Intrusion, ListsModulesForAProgramThatNamesTheLoadersRecord) {
  const Outcome outcome = Watch(Intrusion("inverts_with_copy_of_loader_record"));
  EXPECT_THAT(outcome.kinds, ElementsAre("lock-order"));
  EXPECT_THAT(outcome.err, HasSubstr("LockBoth"));
}

TEST(Intrusion, RecordsOnAfterAHandlerJumpsOutOfTheShim) {
  EXPECT_THAT(Watch(Intrusion("inverts_after_jumps")).kinds, ElementsAre("lock-order"));
}

TEST(Intrusion, SeesTheExitOfEveryThread) {
  for (const char* name : {"hangs_behind_timer_thread", "hangs_behind_key_destructor"}) {
    const Outcome outcome = Watch(Intrusion(name));
    EXPECT_THAT(outcome.kinds, ElementsAre("abandoned-lock")) << name;
    EXPECT_THAT(outcome.err, HasSubstr("LeaveLocked")) << name;
  }
}

TEST(Intrusion, AChildStillInheritsASpinlockThatForkCopied) {
  EXPECT_THAT(Watch(Intrusion("hangs_on_copied_spinlock")).kinds, testing::SizeIs(1));
}

}  // namespace
}  // namespace waitgraph::test
