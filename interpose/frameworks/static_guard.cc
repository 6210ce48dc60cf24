// The hidden guard of a function-local static. Its initialiser is recorded as its holder.
#include "interpose/frameworks/lock_wrappers.h"

namespace waitgraph::shim {
namespace {

constexpr LockFamily kGuard{.kind = ledger::Kind::kStaticGuard, .counts_generations = false};

}  // namespace

WG_WRAP(int, GuardAcquire, "__cxa_guard_acquire", (void* guard)) {
  return Acquire(OpaqueLock(kGuard, guard), 0, ThisCaller(),
                 [=] { return real_GuardAcquire(guard); });
}

WG_WRAP_UNLOCK(GuardRelease, "__cxa_guard_release", kGuard)
WG_WRAP_UNLOCK(GuardAbort, "__cxa_guard_abort", kGuard)

}  // namespace waitgraph::shim
