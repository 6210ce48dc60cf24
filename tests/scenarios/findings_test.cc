// Each finding about threads and locks, and the correct programs that resemble them.
#include <unistd.h>

#include "tests/support/harness.h"

namespace waitgraph::test {

TEST_P(Watched, GetsItsReport) {
  const Expectation& expected = GetParam();
  const Words program = Scenario(expected.scenario, expected.build);
  if (expected.build == "dispatch" && access(program.front().c_str(), X_OK) != 0) {
    GTEST_SKIP() << "libdispatch is missing; scripts/test installs it where there is micromamba";
  }
  const Outcome outcome = Watch(program);
  ExpectReport(outcome, expected);
  EXPECT_EQ(outcome.status, expected.kind.empty() ? 0 : 66);
  if (expected.kind.empty()) {
    EXPECT_THAT(outcome.err, IsEmpty());
  }
}

TEST_P(Inspected, GetsItsReport) {
  const Expectation& expected = GetParam();
  const Command program(Scenario(expected.scenario, expected.build));
  const std::string sign = expected.kind.empty() ? expected.mentions.front() : "Fix:";
  ExpectReport(AttachUntil(program, sign), expected);
}

namespace {

const Words kInversion = {"between 2 threads", "\"teller\"",        "\"auditor\"",
                          "mutex ledger_mu",   "mutex audit_mu",    "OpenLedger",
                          "@open_ledger",      "@deposit_waits",    "@reconcile_takes",
                          "@reconcile_waits",  "!std::mutex::lock", "!suspected"};

INSTANTIATE_TEST_SUITE_P(
    Locks, Watched,
    testing::ValuesIn(AtBothLevels({
        {"inversion", "deadlock", kInversion},
        {"inversion_with_bystanders", "deadlock", kInversion},
        {"inversion_under_5000_locks", "deadlock", kInversion},
        {"inversion_with_victims",
         "deadlock",
         {"between 2 threads", "Also blocked: 3 threads \"viewer\""}},
        {"ring_of_300", "deadlock", {"between 300 threads"}},
        {"scoped_lock_holder", "deadlock", {"@scoped_lock"}},
        {"relock", "deadlock", {"with itself", "@relock_outer", "@open_ledger"}},
        {"recursive_mutex", "deadlock", {"special_mu"}},
        {"errorcheck_mutex", "deadlock", {"special_mu"}},
        {"adaptive_mutex", "deadlock", {"special_mu"}},
        {"robust_mutex", "deadlock", {"special_mu"}},
        {"priority_mutex", "deadlock", {"special_mu"}},
        {"held_by_try_and_timed_locks", "deadlock", {"@try_lock", "@timed_lock"}},
        {"c11_mutex_and_join", "deadlock", {"c11_mu", "@thrd_join"}},
        {"spinlock", "deadlock", {"spinlock", "counter_spin"}},
        {"rwlock_writer", "deadlock", {"rwlock", "index_mu"}},
        {"rwlock_reader_behind_writer", "deadlock", {"waits to read"}},
        {"rwlock_second_reader", "deadlock", {"@second_reader", "!scanner"}},
        {"rwlock_upgrade", "deadlock", {"release the read lock"}},
        {"rwlock_upgrade_by_two", "deadlock", {"release the read lock"}},
        {"rwlock_reread_behind_writer", "deadlock", {"behind the queued writer"}},
        {"condvar_relock", "deadlock", {"needs mutex ledger_mu back", "@condvar_relock"}},
        {"once_initialiser", "deadlock", {"once flag", "setup_once"}},
    })),
    NameOfCase);

// Here std::mutex::lock is a function of its own with no frame pointer.
INSTANTIATE_TEST_SUITE_P(OtherLevels, Watched,
                         testing::ValuesIn(std::vector<Expectation>{
                             {"inversion", "deadlock", kInversion, "Og"},
                             {"inversion", "deadlock", kInversion, "Os"},
                         }),
                         NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    Threads, Watched,
    testing::ValuesIn(AtBothLevels({
        {"join_under_lock", "deadlock", {"@join_under_lock", "@read_config", "and then join"}},
        {"mutual_join", "deadlock", {"the exit of \"main\""}},
        {"last_owner_joins_itself",
         "self-join",
         {"~Service", "~Worker", "\"uploader\"", "last shared_ptr", "reaper", "Detaching"}},
        {"self_join_ignored", "self-join", {"@self_join"}},
        {"owner_exited",
         "abandoned-lock",
         {"\"loader\"", "which has exited", "@load_config", "@read_config"}},
        {"detached_owner_exits_later", "abandoned-lock", {"@load_config"}},
        {"owner_lost_in_fork",
         "abandoned-lock",
         {"\"rotator\"", "left behind by fork", "@load_config", "the parent went on"}},
        {"forked_child_relocks", "deadlock", {"with itself", "@load_config"}},
    })),
    NameOfCase);

TEST(Stall, NamesEachKindOfWaitAtTheTimeout) {
  ExpectReport(Watch(Scenario("waits_with_no_owner"), {"--timeout", "3"}),
               {.kind = "stall",
                .mentions = {"after 3 s", "waits for semaphore", "jobs_sem", "start_barrier",
                             "go_latch", "flag_atomic", "waits for future"}});
}

TEST(Stall, ShowsWhereABusyThreadIs) {
  ExpectReport(Watch(Scenario("busy_forever"), {"--timeout", "2"}),
               {.kind = "stall", .mentions = {"is running", "@busy_loop", "Busy or polling"}});
}

TEST(Suspicion, IsWithdrawnWhenItDissolves) {
  Command run(Words{kCli, "run", "-o", "report.json", "--"} + Scenario("cycle_of_timed_retries"));
  ASSERT_TRUE(run.Prints("suspected deadlock"));
  const Outcome outcome = WithReport(run.Finish());
  ExpectReport(outcome, {.mentions = {"again and again", "withdrawn"}});
  EXPECT_EQ(outcome.status, 0);
}

TEST(Fingerprint, IsTheSameOnEveryRunAndAtEveryLevel) {
  const auto fingerprint = [](const Words& program) {
    return Watch(program).report.findings.at(0).fingerprint;
  };
  const std::string first = fingerprint(Scenario("inversion", "O2"));
  EXPECT_EQ(fingerprint(Scenario("inversion", "O2")), first);
  EXPECT_EQ(fingerprint(Scenario("inversion", "O0")), first);
  EXPECT_NE(fingerprint(Scenario("relock")), first);
}

}  // namespace
}  // namespace waitgraph::test
