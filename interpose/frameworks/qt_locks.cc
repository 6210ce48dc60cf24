// Qt's locks. In Qt 6 an uncontended QMutex is taken inline, so it has no known holder.
#include "interpose/frameworks/foreign_lock.h"

namespace waitgraph::shim {
namespace {

constexpr ledger::Kind kMutex = ledger::Kind::kQtMutex;
constexpr ledger::Kind kRwlock = ledger::Kind::kQtRwlock;
// QReadWriteLock keeps new readers behind a writer, unless it is recursive, which cannot be seen.
constexpr int kRead = ledger::kShared;

// A negative timeout means none.
template <typename Function>
bool LockWithin(Function& real, ledger::Kind kind, int mode, const Caller& caller, void* lock,
                int timeout) {
  return AcquireThrough(ForeignLock(lock, kind, mode | (timeout >= 0 ? ledger::kGivesUp : 0)),
                        caller, [&] { return real(lock, timeout); });
}

}  // namespace

WG_WRAP(void, QLock, "_ZN6QMutex4lockEv", (void* lock)) {
  LockThrough(real_QLock, kMutex, 0, ThisCaller(), lock);
}

WG_WRAP(void, QRead, "_ZN14QReadWriteLock11lockForReadEv", (void* lock)) {
  LockThrough(real_QRead, kRwlock, kRead, ThisCaller(), lock);
}

WG_WRAP(void, QWrite, "_ZN14QReadWriteLock12lockForWriteEv", (void* lock)) {
  LockThrough(real_QWrite, kRwlock, 0, ThisCaller(), lock);
}

WG_WRAP(bool, QTryRead, "_ZN14QReadWriteLock14tryLockForReadEv", (void* lock)) {
  return Tried(real_QTryRead(lock), lock, kRwlock, kRead, ThisCaller());
}

WG_WRAP(bool, QTryWrite, "_ZN14QReadWriteLock15tryLockForWriteEv", (void* lock)) {
  return Tried(real_QTryWrite(lock), lock, kRwlock, 0, ThisCaller());
}

#define WG_LOCK_WITHIN(Name, symbol, kind, mode)                             \
  WG_WRAP(bool, Name, symbol, (void* lock, int timeout)) {                   \
    return LockWithin(real_##Name, kind, mode, ThisCaller(), lock, timeout); \
  }
WG_LOCK_WITHIN(QLockWithin, "_ZN6QMutex7tryLockEi", kMutex, 0)
WG_LOCK_WITHIN(QRecursiveWithin, "_ZN15QRecursiveMutex7tryLockEi", kMutex, 0)
WG_LOCK_WITHIN(QReadWithin, "_ZN14QReadWriteLock14tryLockForReadEi", kRwlock, kRead)
WG_LOCK_WITHIN(QWriteWithin, "_ZN14QReadWriteLock15tryLockForWriteEi", kRwlock, 0)

#define WG_UNLOCK(Name, symbol, kind)               \
  WG_WRAP(void, Name, symbol, (void* lock)) {       \
    RecordReleaseByAnyone(ForeignLock(lock, kind)); \
    real_##Name(lock);                              \
  }
WG_UNLOCK(QUnlock, "_ZN6QMutex6unlockEv", kMutex)
WG_UNLOCK(QRecursiveUnlock, "_ZN15QRecursiveMutex6unlockEv", kMutex)
WG_UNLOCK(QRwUnlock, "_ZN14QReadWriteLock6unlockEv", kRwlock)

#define WG_DESTROY(Name, symbol)              \
  WG_WRAP(void, Name, symbol, (void* lock)) { \
    EndLifetime(lock);                        \
    real_##Name(lock);                        \
  }
WG_DESTROY(QDestroy, "_ZN6QMutexD1Ev")
WG_DESTROY(QRecursiveDestroy, "_ZN15QRecursiveMutexD1Ev")
WG_DESTROY(QRwDestroy, "_ZN14QReadWriteLockD1Ev")

#define WG_WAIT(Name, symbol)                                                     \
  WG_WRAP(bool, Name, symbol, (void* condition, void* lock, TwoWords deadline)) { \
    const auto wait = [=] { return real_##Name(condition, lock, deadline); };     \
    return WaitReleasing(condition, lock, ThisCaller(), wait) != 0;               \
  }
WG_WAIT(QWaitFor, "_ZN14QWaitCondition4waitEP6QMutexm")
WG_WAIT(QWaitUntil, "_ZN14QWaitCondition4waitEP6QMutex14QDeadlineTimer")
WG_WAIT(QRwWaitFor, "_ZN14QWaitCondition4waitEP14QReadWriteLockm")
WG_WAIT(QRwWaitUntil, "_ZN14QWaitCondition4waitEP14QReadWriteLock14QDeadlineTimer")

}  // namespace waitgraph::shim
