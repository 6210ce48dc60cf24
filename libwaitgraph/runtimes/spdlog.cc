// spdlog.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {

Runtime SpdlogRuntime() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"libspdlog*", "libfmt*", "spdlog::*", "fmt::*"},
      .calls = {
          {.functions = {"spdlog::details::thread_pool::post_async_msg_",
                         "spdlog::details::thread_pool::post_log",
                         "spdlog::details::thread_pool::post_flush",
                         "spdlog::async_logger::sink_it_", "spdlog::async_logger::flush_"},
           .through = {"pthread_cond_*", "__pthread_cond_*", "___pthread_cond_*",
                       "std::condition_variable::wait"},
           .awaited = "the logger's worker to make room in its full queue",
           .callers = {"spdlog::details::thread_pool::worker_loop_",
                       "spdlog::details::thread_pool::process_next_msg_"},
           .traits = kMeantToEnd | kOverdueAlone | kMayNeedItself | kNeedsWorkers,
           .advice = "never log from a sink or under a lock that a sink takes, make a new thread "
                     "pool after fork, or choose async_overflow_policy::overrun_oldest."},
          {.functions = {"spdlog::details::thread_pool::~thread_pool"},
           .advice = "call spdlog::shutdown before main returns, with no lock held. A child of "
                     "fork has no worker, and must leave by _exit."},
      }};
  return {.calls = &kCalls};
}

}  // namespace waitgraph
