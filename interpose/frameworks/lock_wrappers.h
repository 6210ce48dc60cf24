// Whole wrappers for the usual functions of another library's lock: those whose only argument is
// the lock. `family` is a LockFamily.
#pragma once

#include "interpose/core/acquire.h"
#include "interpose/core/opaque_lock.h"
#include "interpose/platform/late.h"

#define WG_WRAP_LOCK(Name, symbol, family, mode)                                       \
  WG_WRAP(void, Name, symbol, (void* lock)) {                                          \
    if (IsLeftAlone(family)) return real_##Name(lock);                                 \
    Acquire(OpaqueLock(family, lock), mode, ThisCaller(), [=] { real_##Name(lock); }); \
  }

#define WG_WRAP_TRY_LOCK(Result, Name, symbol, family, mode)                                       \
  WG_WRAP(Result, Name, symbol, (void* lock)) {                                                    \
    if (IsLeftAlone(family)) return real_##Name(lock);                                             \
    const auto attempt = [=] { return real_##Name(lock); };                                        \
    return static_cast<Result>(TryAcquire(OpaqueLock(family, lock), mode, ThisCaller(), attempt)); \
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
