// Qt's locks. In Qt 6 an uncontended QMutex is taken inline, so it has no known holder.
#include "interpose/core/bare_waits.h"
#include "interpose/frameworks/lock_wrappers.h"

namespace waitgraph::shim {
namespace {

constexpr LockFamily kQMutex{.kind = ledger::Kind::kQtMutex, .any_thread_releases = true};
constexpr LockFamily kQRwlock{.kind = ledger::Kind::kQtRwlock, .any_thread_releases = true};
// QReadWriteLock keeps new readers behind a writer, unless it is recursive, which cannot be seen.
constexpr int kRead = ledger::kShared;

}  // namespace

WG_WRAP_LOCK(QLock, "_ZN6QMutex4lockEv", kQMutex, 0)
WG_WRAP_UNLOCK(QUnlock, "_ZN6QMutex6unlockEv", kQMutex)
WG_WRAP_DESTROY(QDestroy, "_ZN6QMutexD1Ev", kQMutex)

WG_WRAP_UNLOCK(QRecursiveUnlock, "_ZN15QRecursiveMutex6unlockEv", kQMutex)
WG_WRAP_DESTROY(QRecursiveDestroy, "_ZN15QRecursiveMutexD1Ev", kQMutex)

WG_WRAP_LOCK(QRead, "_ZN14QReadWriteLock11lockForReadEv", kQRwlock, kRead)
WG_WRAP_LOCK(QWrite, "_ZN14QReadWriteLock12lockForWriteEv", kQRwlock, 0)
WG_WRAP_TRY_LOCK(bool, QTryRead, "_ZN14QReadWriteLock14tryLockForReadEv", kQRwlock, kRead)
WG_WRAP_TRY_LOCK(bool, QTryWrite, "_ZN14QReadWriteLock15tryLockForWriteEv", kQRwlock, 0)
WG_WRAP_UNLOCK(QRwUnlock, "_ZN14QReadWriteLock6unlockEv", kQRwlock)
WG_WRAP_DESTROY(QRwDestroy, "_ZN14QReadWriteLockD1Ev", kQRwlock)

// A negative timeout means none.
#define WG_LOCK_WITHIN(Name, symbol, family, mode)                                        \
  WG_WRAP(bool, Name, symbol, (void* lock, int timeout)) {                                \
    const int patience = timeout >= 0 ? ledger::kGivesUp : 0;                             \
    const auto take = [=] { return real_##Name(lock, timeout); };                         \
    return Acquire(OpaqueLock(family, lock), (mode) | patience, ThisCaller(), take) != 0; \
  }
WG_LOCK_WITHIN(QLockWithin, "_ZN6QMutex7tryLockEi", kQMutex, 0)
WG_LOCK_WITHIN(QRecursiveWithin, "_ZN15QRecursiveMutex7tryLockEi", kQMutex, 0)
WG_LOCK_WITHIN(QReadWithin, "_ZN14QReadWriteLock14tryLockForReadEi", kQRwlock, kRead)
WG_LOCK_WITHIN(QWriteWithin, "_ZN14QReadWriteLock15tryLockForWriteEi", kQRwlock, 0)
#undef WG_LOCK_WITHIN

#define WG_WAIT(Name, symbol, family)                                             \
  WG_WRAP(bool, Name, symbol, (void* condition, void* lock, TwoWords deadline)) { \
    const auto wait = [=] { return real_##Name(condition, lock, deadline); };     \
    CheckHeldForWait(OpaqueLock(family, lock), ThisCaller());                     \
    return WaitReleasing(condition, lock, ThisCaller(), wait) != 0;               \
  }
WG_WAIT(QWaitFor, "_ZN14QWaitCondition4waitEP6QMutexm", kQMutex)
WG_WAIT(QWaitUntil, "_ZN14QWaitCondition4waitEP6QMutex14QDeadlineTimer", kQMutex)
WG_WAIT(QRwWaitFor, "_ZN14QWaitCondition4waitEP14QReadWriteLockm", kQRwlock)
WG_WAIT(QRwWaitUntil, "_ZN14QWaitCondition4waitEP14QReadWriteLock14QDeadlineTimer", kQRwlock)
#undef WG_WAIT

}  // namespace waitgraph::shim
