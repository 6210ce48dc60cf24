// GLib's locks and main contexts. GLib's calls to itself bind locally, and are not seen.
#include "interpose/core/bare_waits.h"
#include "interpose/evidence/loops.h"
#include "interpose/frameworks/lock_wrappers.h"

namespace waitgraph::shim {
namespace {

using ledger::Kind;

constexpr LockFamily kGMutex{.kind = Kind::kGlibMutex, .any_thread_releases = true};

constinit Late<void*()> default_context{"g_main_context_default"};
constinit Late<void*(void*)> context_of_loop{"g_main_loop_get_context"};

ledger::Object LoopOf(void* context) {
  return ObjectAt(context != nullptr ? context : default_context(), Kind::kQueue);
}

}  // namespace

WG_WRAP_TRY_LOCK(int, GMutexTry, "g_mutex_trylock", kGMutex, 0)
WG_WRAP_UNLOCK(GMutexUnlock, "g_mutex_unlock", kGMutex)
WG_WRAP_INIT(GMutexInit, "g_mutex_init", kGMutex)
WG_WRAP_DESTROY(GMutexClear, "g_mutex_clear", kGMutex)

WG_WRAP(void, GMutexLock, "g_mutex_lock", (void* lock)) {
  Acquire(
      OpaqueLock(kGMutex, lock), 0, ThisCaller(), [=] { return real_GMutexTry(lock) != 0; },
      [=] { real_GMutexLock(lock); });
}

WG_WRAP(void, GCondWait, "g_cond_wait", (void* condition, void* lock)) {
  CheckHeldForWait(OpaqueLock(kGMutex, lock), ThisCaller());
  WaitReleasing(condition, lock, ThisCaller(), [=] {
    real_GCondWait(condition, lock);
    return 0;
  });
}

WG_WRAP(int, GCondWaitUntil, "g_cond_wait_until", (void* condition, void* lock, int64_t end)) {
  const auto wait = [=] { return real_GCondWaitUntil(condition, lock, end); };
  CheckHeldForWait(OpaqueLock(kGMutex, lock), ThisCaller());
  return static_cast<int>(WaitReleasing(condition, lock, ThisCaller(), wait));
}

// A GRWLock or GRecMutex points to a pthread lock, which the pthread wrappers record.

WG_WRAP(void, GLoopRun, "g_main_loop_run", (void* loop)) {
  RecordLoopTurn(LoopOf(context_of_loop(loop)));
  real_GLoopRun(loop);
}

WG_WRAP(int, GIterate, "g_main_context_iteration", (void* context, int may_block)) {
  RecordLoopTurn(LoopOf(context));
  return real_GIterate(context, may_block);
}

WG_WRAP(void, GPush, "g_main_context_push_thread_default", (void* context)) {
  RecordLoopIfQts(LoopOf(context), ThisCaller());
  real_GPush(context);
}

// Qt posts every event with this.
WG_WRAP(void, GWakeUp, "g_main_context_wakeup", (void* context)) {
  RecordLoopPost(LoopOf(context), OwnLoop::kCountsInLibrary, ThisCaller());
  real_GWakeUp(context);
}

WG_WRAP(void, GInvoke, "g_main_context_invoke", (void* context, void* function, void* data)) {
  RecordLoopPost(LoopOf(context), OwnLoop::kRunsAtOnce, ThisCaller());
  real_GInvoke(context, function, data);
}

WG_WRAP(void, GInvokeFull, "g_main_context_invoke_full",
        (void* context, int priority, void* function, void* data, void* notify)) {
  RecordLoopPost(LoopOf(context), OwnLoop::kRunsAtOnce, ThisCaller());
  real_GInvokeFull(context, priority, function, data, notify);
}

WG_WRAP(unsigned, GAttach, "g_source_attach", (void* source, void* context)) {
  RecordLoopPost(LoopOf(context), OwnLoop::kCounts, ThisCaller());
  return real_GAttach(source, context);
}

WG_WRAP(unsigned, GIdle, "g_idle_add", (void* function, void* data)) {
  RecordLoopPost(LoopOf(nullptr), OwnLoop::kCounts, ThisCaller());
  return real_GIdle(function, data);
}

WG_WRAP(unsigned, GIdleOnce, "g_idle_add_once", (void* function, void* data)) {
  RecordLoopPost(LoopOf(nullptr), OwnLoop::kCounts, ThisCaller());
  return real_GIdleOnce(function, data);
}

WG_WRAP(unsigned, GIdleFull, "g_idle_add_full",
        (int priority, void* function, void* data, void* notify)) {
  RecordLoopPost(LoopOf(nullptr), OwnLoop::kCounts, ThisCaller());
  return real_GIdleFull(priority, function, data, notify);
}

}  // namespace waitgraph::shim
