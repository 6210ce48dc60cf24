// Hangs in the blocking calls of real libraries, beside a heartbeat, and their healthy look-alikes.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Expectation UnderLockIn(const std::string& scenario, const std::string& call,
                        const std::string& build = "c_calls") {
  return {scenario, "deadlock", {"waits in " + call + " for", "UpdateState", "state_mu"}, build};
}

// clang-format off
std::vector<Expectation> LibraryCallCases() {
  return {
    UnderLockIn("event_deleted_under_lock", "event_del"),
    UnderLockIn("pipeline_stopped_under_lock", "gst_element_set_state"),
    UnderLockIn("glib_pool_freed_under_lock", "g_thread_pool_free"),
    UnderLockIn("parallel_region_under_lock", "GOMP_parallel"),
    UnderLockIn("poco_pool_joined_under_lock", "Poco::ThreadPool::joinAll", "cxx_calls"),
    UnderLockIn("poco_thread_joined_under_lock", "Poco::Thread::join", "cxx_calls"),
    UnderLockIn("boost_thread_joined_under_lock", "boost::thread::join", "cxx_calls"),
    {"tbb_tasks_awaited_under_lock", "deadlock", {"::task_group_base::wait for", "UpdateState", "state_mu"}, "cxx_calls"},
    UnderLockIn("full_logger_under_lock", "spdlog::logger::log", "cxx_calls"),
    UnderLockIn("stop_callback_destroyed_under_lock", "std::stop_callback::~stop_callback", "cxx_calls"),
    UnderLockIn("shutdown_under_lock", "grpc::ServerInterface::Shutdown", "grpc"),
    {"poco_timer_stopped_by_its_callback", "deadlock", {"with itself", "restart(0)"}, "cxx_calls"},
    {"qt_pool_task_calls_its_waiter", "deadlock", {"QThreadPool::waitForDone", "event loop"}, "cxx_calls"},
    {"condvar_destroyed_with_waiter", "deadlock", {"still waited on by"}, "c_calls"},
    {"barrier_destroyed_with_waiter", "stall", {"pthread_barrier_destroy waits for"}, "c_calls"},
    {"context_with_open_socket", "stall", {"zmq_ctx_term waits for every socket", "ZMQ_LINGER"}, "c_calls"},
    {"client_destroyed_before_its_message", "stall", {"rd_kafka_destroy waits for"}, "c_calls"},
    {"shutdown_with_quiet_stream", "stall", {"StopServer", "ReadFeed", "a deadline"}, "grpc"},
    {"pool_full_of_file_locks", "pool-starvation", {"libuv's thread pool", "LockJournal"}, "c_calls"},
  };
}

// The first mention shows that the program has got to its call.
std::vector<Expectation> HealthyLibraryCallCases() {
  return {
    {"slow_event_beside_blocked_one", "", {"in event_del"}, "c_calls"},
    {"context_with_slow_user", "", {"in zmq_ctx_term"}, "c_calls"},
    {"call_with_no_row", "", {"inside zmq_recv"}, "c_calls"},
    {"pool_full_with_nothing_queued", "", {"inside uv_run"}, "c_calls"},
    {"slow_boost_thread_joined_under_lock", "", {"in boost::thread::join"}, "cxx_calls"},
    {"shutdown_with_slow_handler", "", {"in grpc::ServerInterface::Shutdown"}, "grpc"},
    {"server_with_quiet_stream", "", {"in grpc::Server::Wait"}, "grpc"},
  };
}
// clang-format on

INSTANTIATE_TEST_SUITE_P(HungInLibrary, Inspected, testing::ValuesIn(LibraryCallCases()),
                         NameOfCase);
INSTANTIATE_TEST_SUITE_P(WellInLibrary, Inspected, testing::ValuesIn(HealthyLibraryCallCases()),
                         NameOfCase);

TEST(LibraryCalls, NeedAWorkerThatRunsTheLibrarysOwnTask) {
  const Command program(Scenario("poco_pool_joined_behind_a_timer", "cxx_calls"));
  EXPECT_THAT(AttachUntil(program, "running tasks to return").out,
              testing::ContainsRegex("most likely cause [^\n]*running tasks to return\n"
                                     "(.|\n)*Poco::Timer::run"));
}

// event_del leaves by a tail call, and a core has no code.
TEST(LibraryCalls, AreFoundInACore) {
  const Expectation expected = UnderLockIn("event_deleted_under_lock", "event_del");
  const Command program(Scenario(expected.scenario, expected.build));
  AttachUntil(program, "Fix:");
  ExpectReport(ShowCoreOf(program), expected);
}

TEST(LibraryCalls, TheShimAddsWhoQueuedWorkForAFullPool) {
  const Expectation expected{.kind = "pool-starvation",
                             .mentions = {"last given work by", "QueueUnlock"}};
  const Command program(Preloaded() + Scenario("pool_full_of_file_locks", "c_calls"));
  ExpectReport(AttachUntil(program, "Fix:"), expected);
}

}  // namespace
}  // namespace waitgraph::test
