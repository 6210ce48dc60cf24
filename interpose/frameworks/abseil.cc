// absl::Mutex of the 20220623 release. Its inline namespace is part of every symbol, and Debian
// renames it, so abseil_mutex.inc is included once for each name. Later releases let go of a mutex
// in other functions, and wrapping only some of those would invent deadlocks.
#include "interpose/core/bare_waits.h"
#include "interpose/frameworks/lock_wrappers.h"

namespace waitgraph::shim {
namespace {

constexpr LockFamily kAbsl{.kind = ledger::Kind::kAbslMutex};

// These take the lock even if they time out. Their wait is for a condition, which has no owner.
template <typename Function, typename... Args>
bool LockWhen(Function& real, int mode, const Caller& caller, void* lock, Args... args) {
  const OpaqueLock mutex(kAbsl, lock);
  AnnounceAcquire(mutex, caller);
  const bool result = real(lock, args...);
  const Recording recording;
  // One form may call another through its wrapper.
  if (recording && FindHold(recording, lock) == nullptr)
    AddTakenLock(recording, mutex, mode, caller);
  return result;
}

}  // namespace

namespace debian {
#define WG_ABSL "_ZN4absl7debian3"
#include "interpose/frameworks/abseil_mutex.inc"
#undef WG_ABSL
}  // namespace debian

namespace upstream {
#define WG_ABSL "_ZN4absl12lts_20220623"
#include "interpose/frameworks/abseil_mutex.inc"
#undef WG_ABSL
}  // namespace upstream

}  // namespace waitgraph::shim
