// Whole wrappers for the usual functions of another library's lock: those whose only argument is
// the lock. `family` is a LockFamily.
#pragma once

#include <utility>

#include "interpose/core/acquire.h"
#include "interpose/core/opaque_lock.h"
#include "interpose/platform/late.h"

namespace waitgraph::shim {

// The lock that this thread is taking in a library, one of whose forms may call another.
inline thread_local const void* lock_being_taken = nullptr;

// Calls `record`, which wraps `take`, unless a wrapper further out has done so already.
template <typename Take, typename Record>
WG_INLINE auto TakeOnce(const LockFamily& family, const void* lock, Take take, Record record) {
  using Result = decltype(take());
  if (family.library == nullptr) return static_cast<Result>(record(take));
  if (IsLeftAlone(family) || lock_being_taken == lock) return take();
  if (Load(family.library->hides_lifetimes)) NoteHiddenLifetimes(family.kind);
  struct Scope {
    const void* outer;
    ~Scope() { lock_being_taken = outer; }
  };
  const Scope scope{std::exchange(lock_being_taken, lock)};
  return static_cast<Result>(record(take));
}

template <typename Take>
WG_INLINE auto LockOnce(const LockFamily& family, const void* lock, int mode, const Caller& caller,
                        Take take) {
  return TakeOnce(family, lock, take,
                  [&](Take call) { return Acquire(OpaqueLock(family, lock), mode, caller, call); });
}

template <typename Take>
WG_INLINE auto TryOnce(const LockFamily& family, const void* lock, int mode, const Caller& caller,
                       Take take) {
  return TakeOnce(family, lock, take, [&](Take call) {
    return TryAcquire(OpaqueLock(family, lock), mode, caller, call);
  });
}

}  // namespace waitgraph::shim

#define WG_WRAP_LOCK(Name, symbol, family, mode)                            \
  WG_WRAP(void, Name, symbol, (void* lock)) {                               \
    LockOnce(family, lock, mode, ThisCaller(), [=] { real_##Name(lock); }); \
  }

#define WG_WRAP_TRY_LOCK(Result, Name, symbol, family, mode)                             \
  WG_WRAP(Result, Name, symbol, (void* lock)) {                                          \
    return TryOnce(family, lock, mode, ThisCaller(), [=] { return real_##Name(lock); }); \
  }

#define WG_WRAP_UNLOCK(Name, symbol, family)                         \
  WG_WRAP(void, Name, symbol, (void* lock)) {                        \
    if (IsLeftAlone(family)) return real_##Name(lock);               \
    ReleaseBy(OpaqueLock(family, lock), [=] { real_##Name(lock); }); \
  }

#define WG_WRAP_LIFETIME(Name, symbol, family, misuse)                         \
  WG_WRAP(void, Name, symbol, (void* lock)) {                                  \
    if (IsLeftAlone(family)) return real_##Name(lock);                         \
    EndLifetime(OpaqueLock(family, lock), IncidentKind::misuse, ThisCaller()); \
    real_##Name(lock);                                                         \
  }
#define WG_WRAP_INIT(Name, symbol, family) WG_WRAP_LIFETIME(Name, symbol, family, kInitialisedInUse)
#define WG_WRAP_DESTROY(Name, symbol, family) \
  WG_WRAP_LIFETIME(Name, symbol, family, kDestroyedInUse)
