// The C++ runtime: libstdc++ or libc++, and libgcc under them.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {
namespace {

GuardRows CxxGuards() {
  using enum LockFunction::Role;
  using enum ResourceKind;
  return {
      .types = {{.name = "std::lock_guard", .lock = "_M_device|__m_"},
                {.name = "std::scoped_lock",
                 .lock = "_M_device|_M_devices|__m_|__t_",
                 .style = GuardType::Style::kTuple},
                {.name = "std::unique_lock", .lock = "_M_device|__m_", .owns = "_M_owns|__owns_"},
                {.name = "std::shared_lock",
                 .lock = "_M_pm|__m_",
                 .owns = "_M_owns|__owns_",
                 .is_shared = true}},
      .functions = {{"std::mutex::lock", kTakes, kMutex},
                    {"std::recursive_mutex::lock", kTakes, kMutex},
                    {"std::timed_mutex::lock", kTakes, kMutex},
                    {"std::recursive_timed_mutex::lock", kTakes, kMutex},
                    {"std::shared_mutex::lock", kTakes, kRwlock},
                    {"std::shared_mutex::lock_shared", kShares, kRwlock},
                    {"std::shared_timed_mutex::lock", kTakes, kRwlock},
                    {"std::shared_timed_mutex::lock_shared", kShares, kRwlock},
                    {"std::__shared_mutex_base::lock", kTakes, kRwlock},
                    {"std::__shared_mutex_base::lock_shared", kShares, kRwlock},
                    {"std::condition_variable::wait*", kWaitsWithout},
                    {"std::condition_variable_any::wait*", kWaitsWithout}}};
}

const CallTable* CxxCalls() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"std::stop_callback::*", "std::stop_token::*"},
      .calls = {
          {.functions = {"std::stop_token::_Stop_state_t::_M_remove_callback",
                         "std::stop_callback::~stop_callback"},
           .awaited = "the stop callback to return on the thread that requested the stop",
           .callers = {"std::stop_token::_Stop_state_t::_M_request_stop",
                       "std::stop_source::request_stop"},
           .traits = kMeantToEnd | kMayNeedPeer,
           .advice = "destroy a stop_callback with no lock held that its callback takes: declare "
                     "it before the lock's guard."},
      }};
  return &kCalls;
}

}  // namespace

Runtime CxxRuntime() {
  return {.frames = {.modules = {"libstdc++*", "libc++*", "libgcc_s*"},
                     .sources = {"*/include/c++/*", "/usr/lib/gcc/*"},
                     .functions_without_source = {"std::*", "__gnu_cxx::*", "__gthread_*"},
                     .is_foundation = true},
          .blocking_functions = {{"*_M_futex_wait_until*", ResourceKind::kFuture},
                                 {"*__cxa_guard_acquire*", ResourceKind::kStaticGuard}},
          .guards = CxxGuards(),
          .calls = CxxCalls(),
          .lock_code = {.reply_functions = {"*_M_futex_wait_until*", "*__assoc_sub_state::*"}}};
}

}  // namespace waitgraph
