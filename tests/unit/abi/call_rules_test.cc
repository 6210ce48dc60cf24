#include "interpose/abi/call_rules.h"

#include <gtest/gtest.h>

namespace waitgraph::call_rules {
namespace {

TEST(CallRules, LetNoThreadServeUnderAnotherLock) {
  EXPECT_TRUE(Serves({}));
  EXPECT_FALSE(Serves({.holds_other_locks = true}));
}

TEST(CallRules, TellAPostFromATakeByWhoTouchesTheQueueAndHowDeep) {
  EXPECT_EQ(MeaningOf({.is_server = false}), Meaning::kPost);
  Touch touch{.is_server = true, .sp = 900, .idle_sp = 1000, .mutex_was_idled_on = true};
  EXPECT_EQ(MeaningOf(touch), Meaning::kPost);
  touch.sp = 1000;
  EXPECT_EQ(MeaningOf(touch), Meaning::kTake);
  touch.mutex_was_idled_on = false;
  EXPECT_EQ(MeaningOf(touch), Meaning::kNothing);
  touch.runs_task_from_mutex = true;
  EXPECT_EQ(MeaningOf(touch), Meaning::kTake);
}

TEST(CallRules, ExpectAReplyOnlyOnAMutexThatNobodyIdlesOn) {
  EXPECT_TRUE(MayAwaitReply({.was_first_to_take_mutex = true}));
  EXPECT_TRUE(MayAwaitReply({.holds_other_locks = true}));
  EXPECT_FALSE(MayAwaitReply({}));
  EXPECT_FALSE(MayAwaitReply({.holds_other_locks = true, .mutex_was_idled_on = true}));
  EXPECT_FALSE(MayAwaitReply({.was_first_to_take_mutex = true, .runs_task_from_mutex = true}));
}

TEST(CallRules, TakeAnAnswerOnlyFromALaterTaskOfThatQueue) {
  const ledger::Object queue{.address = 8, .generation = 1, .kind = ledger::Kind::kQueue};
  const ledger::Wake wake{.queue = queue, .ticket = 5};
  EXPECT_TRUE(Answers(wake, queue, 4));
  EXPECT_TRUE(Answers(wake, queue, UINT32_MAX));
  EXPECT_FALSE(Answers(wake, queue, 5));
  EXPECT_FALSE(Answers(wake, {.address = 8, .generation = 2}, 4));
  EXPECT_FALSE(Answers({.ticket = 5}, {}, 4));
}

TEST(CallRules, KnowALockByItsWaiterWakingItSoonAfter) {
  EXPECT_TRUE(ReleasesLock({.is_in_same_task = true, .keeps_outer_lock = true}));
  EXPECT_FALSE(ReleasesLock({.is_in_same_task = true}));
  EXPECT_FALSE(ReleasesLock({.keeps_outer_lock = true}));
}

TEST(CallRules, SeeNoCallInALockOrToOne) {
  EXPECT_TRUE(MayBeCall({}));
  EXPECT_FALSE(MayBeCall({.waits_in_lock_code = true}));
  EXPECT_FALSE(MayBeCall({.queue_is_part_of_lock = true}));
}

TEST(CallRules, CountARoutinePostOnlyIfItsLibraryWaits) {
  EXPECT_TRUE(MayBeCall({.post_was_routine = true}));
  EXPECT_TRUE(MayBeCall({.program_made_the_wait = true}));
  EXPECT_FALSE(MayBeCall({.post_was_routine = true, .program_made_the_wait = true}));
}

}  // namespace
}  // namespace waitgraph::call_rules
