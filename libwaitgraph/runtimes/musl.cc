// musl 1.2. Its plain mutex and its rwlock name no owner, so their holders come from guards.
#include <linux/futex.h>

#include "libwaitgraph/runtimes/runtimes.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace musl {
namespace {

// The futex is the second word. Only a mutex of another type than 0 keeps a tid there.
RuntimeWait AsMutex(const Memory& memory, const FutexWait& futex) {
  const Address mutex = futex.word - sizeof(int32_t);
  const bool has_owner = (memory.Read<int32_t>(mutex).value_or(0) & 15) != 0;
  const auto owner = static_cast<pid_t>(has_owner ? futex.expected & FUTEX_TID_MASK : 0);
  return {ResourceKind::kMuslMutex, mutex, owner};
}

// The futex is the thread's state, two words after its tid.
RuntimeWait AsJoin(const Memory& memory, const FutexWait& futex) {
  const Address tid = futex.word - 2 * sizeof(int32_t);
  return {ResourceKind::kThreadExit, tid, memory.Read<pid_t>(tid).value_or(0)};
}

std::optional<RuntimeWait> ExplainFutex(const Scene& scene, const ThreadFacts& thread,
                                        const FutexWait& futex) {
  Symbolizer& symbolizer = scene.symbols();
  if (symbolizer.HasUnwindTables(thread.registers->pc)) return std::nullopt;
  const Backtrace trace = symbolizer.Unwind(*thread.registers, scene.memory, 2);
  const std::string& called = symbolizer.FunctionAt(trace.pcs.back());
  if (Contains(called, "pthread_mutex_") || called.starts_with("mtx_"))
    return AsMutex(scene.memory, futex);
  if (Contains(called, "pthread_join") || called == "thrd_join" || called == "std::thread::join()")
    return AsJoin(scene.memory, futex);
  if (Contains(called, "pthread_rwlock_"))
    return RuntimeWait{ResourceKind::kRwlock, futex.word, 0, Contains(called, "rdlock")};
  // Each waiter has a futex of its own, on its stack.
  if (Contains(called, "pthread_cond_") || called.starts_with("cnd_") ||
      Contains(called, "condition_variable::")) {
    return RuntimeWait{ResourceKind::kCondvar, futex.word};
  }
  if (called.starts_with("sem_")) return RuntimeWait{ResourceKind::kSemaphore, futex.word};
  if (Contains(called, "pthread_barrier_")) return RuntimeWait{ResourceKind::kBarrier, futex.word};
  if (Contains(called, "pthread_once")) return RuntimeWait{ResourceKind::kOnce, futex.word};
  return std::nullopt;
}

}  // namespace
}  // namespace musl

Runtime MuslRuntime() {
  return {.frames = {.modules = {"ld-musl-*", "libc.musl-*"},
                     .functions_without_source = {"__syscall_cp*", "__cp_*", "__timedwait*",
                                                  "libc_start_main_stage2"},
                     .is_foundation = true},
          .explain_futex = musl::ExplainFutex};
}

}  // namespace waitgraph
