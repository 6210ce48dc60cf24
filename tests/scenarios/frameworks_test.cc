// Executors and locks of the real libraries, each with a failing and a correct program.
#include <unistd.h>

#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

INSTANTIATE_TEST_SUITE_P(
    Queues, Watched,
    testing::ValuesIn(AtBothLevels({
        {"call_through_condvar",
         "lock-held-dispatch",
         {"mutex mixer_mu over a call to executor audio"}},
        {"call_through_semaphore", "lock-held-dispatch", {"executor audio"}},
        {"call_through_latch", "lock-held-dispatch", {"executor audio"}},
        {"log_then_wait_for_another"},
        {"pipeline_with_feedback"},
        {"calls_in_both_directions",
         "executor-cycle",
         {"FetchFrame", "ReportStats", "call each other"}},
        {"epoll_loops_call_each_other", "executor-cycle", {"network", "render"}},
        {"epoll_loops_inherit_descriptors"},
        {"call_to_own_queue", "deadlock", {"with itself", "executor ui", "FetchFrame"}},
        {"pool_waits_on_itself", "pool-starvation", {"all 3 threads of executor pool"}},
        {"pool_with_a_thread_to_spare"},
        {"call_to_stopped_worker", "dead-executor", {"\"ui-loop\"", "FetchFrame"}},
        {"wait_keeps_outer_lock", "deadlock", {"@keeps_outer", "@take_mixer", "outer lock"}},
        {"destroys_condvar_with_waiter", "deadlock", {"before destroying"}},
        {"static_initialiser_needs_held_lock",
         "deadlock",
         {"default_codec", "@take_mixer", "!suspected"}},
        {"static_initialiser_throws_once"},
    })),
    NameOfCase);

std::vector<Expectation> QtCases(const std::string& build) {
  return {
      {"blocking_call_and_wait",
       "deadlock",
       {"@qt_wait", "CallMain", "executor main", "!suspected"},
       build},
      {"blocking_call_under_lock",
       "lock-held-dispatch",
       {"@qt_call", "frame_mu", "executor decoder"},
       build},
      {"blocking_call_by_name_to_itself", "deadlock", {"with itself", "!suspected"}, build},
      {"blocking_signal_needs_held_lock", "deadlock", {"@qt_signal", "executor decoder"}, build},
      {"blocking_signal_without_glib", "deadlock", {"@qt_signal", "executor decoder"}, build},
      {"blocking_signal_to_a_loop_that_has_not_run", "deadlock", {"executor main"}, build},
      {"qt_mutex", "deadlock", {"QMutex", "state_lock"}, build},
      {"qt_recursive_mutex_and_rwlock",
       "deadlock",
       {"QReadWriteLock", "index_lock", "!suspected"},
       build},
      {"correct", "", {}, build},
  };
}

INSTANTIATE_TEST_SUITE_P(Qt5, Watched, testing::ValuesIn(QtCases("qt5")), NameOfCase);
INSTANTIATE_TEST_SUITE_P(Qt6, Watched, testing::ValuesIn(QtCases("qt6")), NameOfCase);

INSTANTIATE_TEST_SUITE_P(
    Libraries, Watched,
    testing::ValuesIn(std::vector<Expectation>{
        {"call_under_lock", "lock-held-dispatch", {"@asio_call", "executor io"}, "asio"},
        {"call_under_lock_to_reactor", "lock-held-dispatch", {"@asio_call", "executor io"}, "asio"},
        {"call_to_idle_reactor", "deadlock", {"@asio_call", "session_mu"}, "asio"},
        {"call_to_busy_context", "deadlock", {"@asio_call", "session_mu"}, "asio"},
        {"call_to_busy_reactor", "deadlock", {"@asio_call", "session_mu"}, "asio"},
        {"reactor_calls_itself", "deadlock", {"with itself"}, "asio"},
        {"thread_pool_starves", "pool-starvation", {"@asio_call"}, "asio"},
        {"strand_calls_itself", "deadlock", {"Asio strand"}, "asio"},
        {"old_strand_calls_itself", "deadlock", {"Asio strand"}, "asio"},
        {"correct", "", {}, "asio"},

        {"gmutex_and_grwlock",
         "deadlock",
         {"GMutex state_lock", "rwlock index_lock", "@glib_locks", "!unknown"},
         "glib"},
        {"gmutex_and_grecmutex", "deadlock", {"*stream_lock", "!unknown"}, "glib"},
        {"invoke_under_lock", "lock-held-dispatch", {"@glib_call", "executor glib-loop"}, "glib"},
        {"invoke_needs_held_lock", "deadlock", {"@glib_call", "GMutex state_lock"}, "glib"},
        {"correct", "", {}, "glib"},

        {"two_queues",
         "deadlock",
         {"dispatch queue network", "dispatch queue disk", "@dispatch_sync"},
         "dispatch"},
        {"sync_to_own_queue",
         "deadlock",
         {"dispatch queue ui from itself", "@dispatch_sync"},
         "dispatch"},
        {"block_syncs_to_own_queue", "deadlock", {"from itself"}, "dispatch"},
        {"worker_needs_held_lock", "deadlock", {"dispatch queue model", "!suspected"}, "dispatch"},
        {"barrier_behind_reader", "deadlock", {"held for reading by \"reader\""}, "dispatch"},
        {"sync_under_lock", "lock-held-dispatch", {"dispatch queue disk"}, "dispatch"},
        {"queues_call_each_other", "executor-cycle", {"dispatch queue network"}, "dispatch"},
        {"group_waits_on_own_queue", "deadlock", {"@group_wait"}, "dispatch"},
        {"once_needs_held_lock", "deadlock", {"setup_once"}, "dispatch"},
        {"correct", "", {}, "dispatch"},

        {"absl_inversion", "deadlock", {"absl::Mutex metrics_mutex", "!suspected"}, "abseil"},
        {"inversion_in_lock_when", "deadlock", {"absl::Mutex metrics_mutex"}, "abseil"},
        {"correct", "", {}, "abseil"},
        {"lock_and_critical_section",
         "deadlock",
         {"OpenMP lock totals_lock", "omp_critical"},
         "openmp"},
        {"correct", "", {}, "openmp"},
        {"gil_and_mutex", "deadlock", {"Python's GIL", "@gil", "!suspected"}, "python"},
        {"correct", "", {}, "python"},
    }),
    NameOfCase);

// Runs the framework's program as a plugin of a host in C.
class LoadedLate : public testing::TestWithParam<Expectation> {};

TEST_P(LoadedLate, GetsItsReport) {
  const std::string folder = BUILD_DIR "/tests/scenarios/programs/";
  const std::string plugin = folder + "libplugin-" + GetParam().build + ".so";
  if (GetParam().build == "dispatch" && access(plugin.c_str(), R_OK) != 0)
    GTEST_SKIP() << "libdispatch is missing";
  ExpectReport(Watch({folder + "plugin_host", plugin, GetParam().scenario}), GetParam());
}

INSTANTIATE_TEST_SUITE_P(
    Plugins, LoadedLate,
    testing::ValuesIn(std::vector<Expectation>{
        {"blocking_call_and_wait", "deadlock", {"@qt_wait"}, "qt5"},
        {"blocking_call_and_wait", "deadlock", {"@qt_wait"}, "qt6"},
        {"call_under_lock_to_reactor", "lock-held-dispatch", {"@asio_call"}, "asio"},
        {"gmutex_and_grwlock", "deadlock", {"@glib_locks"}, "glib"},
        {"block_syncs_to_own_queue", "deadlock", {"from itself"}, "dispatch"},
        {"absl_inversion", "deadlock", {"metrics_mutex"}, "abseil"},
        {"lock_and_critical_section", "deadlock", {"totals_lock"}, "openmp"},
        {"gil_and_mutex", "deadlock", {"@gil"}, "python"},
    }),
    NameOfCase);

TEST(LostWakeup, SaysWhereTheSignalWasAndThatNobodyWaited) {
  ExpectReport(
      Watch(Scenario("lost_wakeup"), {"--timeout", "2"}),
      {.kind = "stall", .mentions = {"\"stopper\"", "when nobody was waiting", "@early_signal"}});
}

TEST(Rust, ALockIsANamedWaitInAStall) {
  const Result built = Execute({"rustc", "-g", SOURCE_DIR "/tests/scenarios/programs/relock.rs"});
  if (built.status != 0) GTEST_SKIP() << "rustc is missing or too old: " << built.err;
  ExpectReport(Watch({"./relock"}, {"--timeout", "2"}),
               {.kind = "stall", .mentions = {"Rust Mutex", "JOBS", "@rust_relock"}});
}

}  // namespace
}  // namespace waitgraph::test
