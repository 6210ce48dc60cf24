// The hidden guard of a function-local static. Its initialiser is recorded as its holder.
#include "interpose/evidence/initialisers.h"
#include "interpose/frameworks/lock_wrappers.h"

namespace waitgraph::shim {
namespace {

constexpr LockFamily kGuard{.kind = ledger::Kind::kStaticGuard, .counts_generations = false};

}  // namespace

WG_WRAP(int, GuardAcquire, "__cxa_guard_acquire", (void* guard)) {
  const int must_initialise =
      Acquire(OpaqueLock(kGuard, guard), 0, ThisCaller(), [=] { return real_GuardAcquire(guard); });
  if (must_initialise != 0) {
    EnterInitialiser(guard);
  } else {
    PassInitialiser(guard);
  }
  return must_initialise;
}

WG_WRAP(void, GuardRelease, "__cxa_guard_release", (void* guard)) {
  LeaveInitialiser(guard);
  ReleaseBy(OpaqueLock(kGuard, guard), [=] { real_GuardRelease(guard); });
}

WG_WRAP_UNLOCK(GuardAbort, "__cxa_guard_abort", kGuard)

}  // namespace waitgraph::shim
