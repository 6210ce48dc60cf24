// Qt's locks. In Qt 6 an uncontended QMutex is taken inline, so it has no known holder.
#include "interpose/core/bare_waits.h"
#include "interpose/frameworks/lock_wrappers.h"

namespace waitgraph::shim {
namespace {

constinit LibraryCheck qt_mutexes{
    .anchor = "_ZN14QReadWriteLock6unlockEv",
    .classes = {"_ZN6QMutex", "_ZN15QRecursiveMutex", "_ZN14QWaitCondition"}};
constinit LibraryCheck qt_rwlocks{.anchor = "_ZN14QReadWriteLock6unlockEv",
                                  .classes = {"_ZN14QReadWriteLock", "_ZN14QWaitCondition"}};
constexpr LockFamily kQMutex{
    .kind = ledger::Kind::kQtMutex, .any_thread_releases = true, .library = &qt_mutexes};
constexpr LockFamily kQRwlock{
    .kind = ledger::Kind::kQtRwlock, .any_thread_releases = true, .library = &qt_rwlocks};
// QReadWriteLock keeps new readers behind a writer, unless it is recursive, which cannot be seen.
constexpr int kRead = ledger::kShared;

bool IsForever(int milliseconds) { return milliseconds < 0; }
bool IsForever(TwoWords deadline) { return deadline.first == INT64_MAX; }

// The releases that take a deadline also have ~QReadWriteLock inline.
void NoteRelease(const LockFamily& /*family*/, int /*milliseconds*/) {}
void NoteRelease(const LockFamily& family, TwoWords /*deadline*/) {
  if (family.library == &qt_rwlocks && !Load(qt_rwlocks.hides_lifetimes))
    Store(qt_rwlocks.hides_lifetimes, true);
}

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

#define WG_LOCK_WITHIN(Name, symbol, Timeout, family, mode)         \
  WG_WRAP(bool, Name, symbol, (void* lock, Timeout timeout)) {      \
    const int patience = IsForever(timeout) ? 0 : ledger::kGivesUp; \
    NoteRelease(family, timeout);                                   \
    return LockOnce(family, lock, (mode) | patience, ThisCaller(),  \
                    [=] { return real_##Name(lock, timeout); });    \
  }
WG_LOCK_WITHIN(QLockWithin, "_ZN6QMutex7tryLockEi", int, kQMutex, 0)
WG_LOCK_WITHIN(QRecursiveWithin, "_ZN15QRecursiveMutex7tryLockEi", int, kQMutex, 0)
WG_LOCK_WITHIN(QReadWithin, "_ZN14QReadWriteLock14tryLockForReadEi", int, kQRwlock, kRead)
WG_LOCK_WITHIN(QWriteWithin, "_ZN14QReadWriteLock15tryLockForWriteEi", int, kQRwlock, 0)
// From Qt 6.6 on, every form is inline and calls one of these.
WG_LOCK_WITHIN(QRecursiveUntil, "_ZN15QRecursiveMutex7tryLockE14QDeadlineTimer", TwoWords, kQMutex,
               0)
WG_LOCK_WITHIN(QReadUntil, "_ZN14QReadWriteLock14tryLockForReadE14QDeadlineTimer", TwoWords,
               kQRwlock, kRead)
WG_LOCK_WITHIN(QWriteUntil, "_ZN14QReadWriteLock15tryLockForWriteE14QDeadlineTimer", TwoWords,
               kQRwlock, 0)
#undef WG_LOCK_WITHIN

#define WG_WAIT(Name, symbol, family)                                             \
  WG_WRAP(bool, Name, symbol, (void* condition, void* lock, TwoWords deadline)) { \
    const auto wait = [=] { return real_##Name(condition, lock, deadline); };     \
    if (IsLeftAlone(family)) return wait();                                       \
    CheckHeldForWait(OpaqueLock(family, lock), ThisCaller());                     \
    return WaitReleasing(condition, lock, ThisCaller(), wait) != 0;               \
  }
WG_WAIT(QWaitFor, "_ZN14QWaitCondition4waitEP6QMutexm", kQMutex)
WG_WAIT(QWaitUntil, "_ZN14QWaitCondition4waitEP6QMutex14QDeadlineTimer", kQMutex)
WG_WAIT(QRwWaitFor, "_ZN14QWaitCondition4waitEP14QReadWriteLockm", kQRwlock)
WG_WAIT(QRwWaitUntil, "_ZN14QWaitCondition4waitEP14QReadWriteLock14QDeadlineTimer", kQRwlock)
#undef WG_WAIT

}  // namespace waitgraph::shim
