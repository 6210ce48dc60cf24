// Locks that are used against their rules, and uses that only look so.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

struct MisuseCase {
  std::string scenario;
  Words hints;  // Their rules.
  Words mentions = {};
  std::string kind = {};  // Of the one finding, if there is one.
};

class Misused : public testing::TestWithParam<MisuseCase> {};

TEST_P(Misused, IsReportedAsItShouldBe) {
  const MisuseCase& expected = GetParam();
  const Words limit = expected.kind == "stall" ? Words{"--timeout", "2"} : Words{};
  const Outcome outcome = Watch(Scenario(expected.scenario, "misuse"), limit + Words{"--strict"});
  ExpectReport(outcome, {.kind = expected.kind, .mentions = expected.mentions});
  Words hints;
  for (const Finding& hint : outcome.report.hints) hints.push_back(hint.rule_name);
  EXPECT_THAT(hints, testing::UnorderedElementsAreArray(expected.hints)) << outcome.err;
  // A refused relock aborts the program.
  EXPECT_THAT(outcome.report.snapshot.blind_spots,
              testing::Each(testing::Field(&BlindSpot::name, "cut-short")));
  EXPECT_EQ(outcome.status != 0, !expected.kind.empty());
}

INSTANTIATE_TEST_SUITE_P(
    Locks, Misused,
    testing::ValuesIn(std::vector<MisuseCase>{
        {"read_under_own_write_lock", {}, {"config_mu", "@config_reread", "EDEADLK"}, "deadlock"},
        {"ignored_rwlock_relock", {}, {"index_lock", "@index_relock"}, "deadlock"},
        {"fatal_checked_relock", {}, {"checked_mu"}, "deadlock"},
        {"ignored_checked_relock", {"stray-unlock"}, {"@checked_relock"}, "deadlock"},
        {"tested_checked_relock", {"handled-relock", "stray-unlock"}},
        {"mutex_unlocked_twice", {"stray-unlock"}, {"session_mu", "@second_unlock"}},
        {"free_rwlock_unlocked", {"stray-unlock"}, {"index_lock"}},
        {"mutex_handed_over", {"hand-over"}, {"@handed_from", "@handed_to", "go unchecked"}},
        {"held_mutex_destroyed", {"destroyed-in-use"}, {"@destroyed_taken", "@destroyed_held"}},
        {"held_c11_mutex_destroyed", {"destroyed-in-use"}},
        {"read_rwlock_destroyed", {"destroyed-in-use"}, {"held for reading by \"main\""}},
        {"held_openmp_lock_destroyed", {"destroyed-in-use"}, {"OpenMP lock"}},
        {"annotated_lock_misused",
         {"destroyed-in-use", "stray-unlock"},
         {"@annotated_stray", "@annotated_destroyed"}},
        {"awaited_mutex_destroyed", {"destroyed-in-use"}, {"needed back"}},
        {"held_spinlock_initialised", {"initialised-in-use"}, {"ring_lock"}},
        {"held_mutex_overwritten", {"freed-in-use"}, {"@overwritten_taken"}},
        {"held_mutex_unmapped", {"freed-in-use"}, {"@unmapped_held"}},
        {"destroyed_mutex_locked", {"used-after-destroy"}, {"@locked_destroyed"}},
        {"destroyed_rwlock_read", {"used-after-destroy"}, {"index_lock"}},
        {"thread_ends_holding", {"ended-holding"}, {"\"quitter\"", "@never_released"}},
        {"wait_without_mutex", {"wait-without-mutex"}, {"@waited_unheld"}},
        {"wait_with_two_mutexes",
         {"two-mutexes"},
         {"session_mu", "table_mu", "@first_waiter", "@second_waiter"}},
        {"init_strands_a_waiter",
         {"initialised-in-use"},
         {"had initialised again", "@reinitialised"},
         "stall"},
        {"deadlock_after_stray_unlock",
         {"stray-unlock"},
         {"had unlocked without holding it", "@stray_spin_unlock"},
         "deadlock"},
        {"inversion_around_stray_unlock", {"stray-unlock"}, {"stats_lock"}, "lock-order"},
        {"inversion_around_other_spinlocks", {}, {"stats_lock"}, "lock-order"},
        {"inversion_around_hand_overs", {"hand-over"}, {"stats_lock", "200 times"}, "lock-order"},
        {"destroys_locks_after_unmapping"},
        {"child_frees_inherited_locks"},
        {"child_frees_a_lost_threads_locks"},
        {"exit_destroys_held_locks"},
        {"robust_owner_ends"},
        {"key_destructor_unlocks"},
        {"destroyed_locks_are_made_anew"},
        {"annotated_lock_is_handed_over"},
        {"recursive_mutex_nests"},
        {"condition_moves_to_another_mutex"},
    }),
    [](const testing::TestParamInfo<MisuseCase>& each) { return each.param.scenario; });

TEST(RefusedRelock, IsReportedBeforeAPreloadedProgramAborts) {
  ExpectReport(WatchPreloaded(Scenario("read_under_own_write_lock", "misuse")),
               {.kind = "deadlock", .mentions = {"@config_reread"}});
}

}  // namespace
}  // namespace waitgraph::test
