// The hidden guard of a function-local static. Its initialiser is recorded as its holder.
#include "interpose/frameworks/foreign_lock.h"

namespace waitgraph::shim {

WG_WRAP(int, GuardAcquire, "__cxa_guard_acquire", (void* guard)) {
  const ledger::Object lock = ObjectAt(guard, ledger::Kind::kStaticGuard);
  return AcquireThrough(lock, ThisCaller(), [guard] { return real_GuardAcquire(guard); }) ? 1 : 0;
}

WG_WRAP(void, GuardRelease, "__cxa_guard_release", (void* guard)) {
  RecordRelease(guard);
  real_GuardRelease(guard);
}

WG_WRAP(void, GuardAbort, "__cxa_guard_abort", (void* guard)) {
  RecordRelease(guard);
  real_GuardAbort(guard);
}

}  // namespace waitgraph::shim
