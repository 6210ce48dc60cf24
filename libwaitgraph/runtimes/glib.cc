// GLib.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {
namespace {

GuardRows GlibGuards() {
  using enum LockFunction::Role;
  constexpr auto kIndirect = GuardType::Style::kIndirect;
  return {.types = {{.name = "GMutexLocker_autoptr"},
                    {.name = "GRecMutexLocker_autoptr", .style = kIndirect},
                    {.name = "GRWLockWriterLocker_autoptr", .style = kIndirect},
                    {.name = "GRWLockReaderLocker_autoptr", .is_shared = true, .style = kIndirect}},
          .functions = {{"g_mutex_lock", kTakes, ResourceKind::kGlibMutex},
                        {"g_mutex_locker_new", kTakes, ResourceKind::kGlibMutex},
                        {"g_cond_wait*", kWaitsWithout}}};
}

const CallTable* GlibCalls() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"libglib-2.0*"},
      .calls = {
          {.functions = {"g_thread_pool_free"},
           .awaited = "the pool's running tasks to return",
           .callers = {"libglib-2.0*"},
           .traits = kMayNeedItself,
           .advice =
               "free a pool with no lock held and from outside it, or do not ask it to wait."},
      }};
  return &kCalls;
}

}  // namespace

Runtime GlibRuntime() {
  return {.frames = {.modules = {"libglib-2.0*"}, .sources = {"*/include/glib-2.0/*"}},
          .blocking_functions = {{"*g_mutex_lock*", ResourceKind::kGlibMutex},
                                 {"*g_cond_wait*", ResourceKind::kCondvar}},
          .guards = GlibGuards(),
          .calls = GlibCalls(),
          .lock_code = {.functions = {"g_bit_lock", "g_pointer_bit_lock"}}};
}

}  // namespace waitgraph
