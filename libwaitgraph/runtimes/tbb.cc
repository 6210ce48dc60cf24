// oneTBB.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {
namespace {

GuardRows TbbGuards() {
  using enum LockFunction::Role;
  return {.types = {{.name = "tbb::unique_scoped_lock", .lock = "m_mutex"},
                    {.name = "tbb::rw_scoped_lock", .lock = "m_mutex", .is_writer = "m_is_writer"}},
          .functions = {{"tbb::mutex::lock"},
                        {"tbb::spin_mutex::lock"},
                        {"tbb::rw_mutex::lock"},
                        {"tbb::rw_mutex::lock_shared", kShares},
                        {"tbb::spin_rw_mutex::lock"},
                        {"tbb::spin_rw_mutex::lock_shared", kShares},
                        {.name = "tbb::concurrent_hash_map::lookup",
                         .role = kTakesOrShares,
                         .element = "n",
                         .element_lock = "mutex"}}};
}

const CallTable* TbbCalls() {
  static const CallTable kCalls{
      .own = {"libtbb*", "tbb::*"},
      .calls = {
          {.functions = {"tbb::detail::r1::wait", "tbb::detail::r1::execute_and_wait"},
           .awaited = "its TBB tasks to finish",
           .callers = {"libtbb*"},
           .advice = "hold no lock across a parallel algorithm or a wait for tasks. Where one must "
                     "be held, let no task take it, and use this_task_arena::isolate."},
      }};
  return &kCalls;
}

}  // namespace

// Its mutexes are inline, and sleep through this.
Runtime TbbRuntime() {
  return {.frames = {.modules = {"libtbb*"}, .sources = {"*/include/tbb/*", "*/oneapi/tbb/*"}},
          .guards = TbbGuards(),
          .calls = TbbCalls(),
          .lock_code = {.functions = {"tbb::detail::r1::wait_on_address*"}},
          .spinning_functions = {"tbb::detail::d1::concurrent_hash_map<*",
                                 "tbb::detail::d2::concurrent_hash_map<*"}};
}

}  // namespace waitgraph
