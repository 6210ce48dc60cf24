// absl::Mutex. Its release's inline namespace is part of every symbol, and Debian renames that, so
// the wrappers are included once for each name. A release that has no row here is not wrapped.
#include "interpose/core/bare_waits.h"
#include "interpose/frameworks/lock_wrappers.h"

namespace waitgraph::shim {
namespace {

// These take the lock even if they time out. Their wait is for a condition, and then for the lock.
template <typename Function, typename... Args>
bool LockWhen(const LockFamily& family, Function& real, int mode, const Caller& caller, void* lock,
              Args... args) {
  if (IsLeftAlone(family)) return real(lock, args...);
  const OpaqueLock mutex(family, lock);
  AnnounceAcquire(mutex, caller);
  const bool result =
      SleepIn(
          OpaqueConditionWait(lock, lock, caller, mutex.Identify(mode)),
          [&] { return real(lock, args...); }, [](long /*result*/) { return false; }) != 0;
  const Recording recording;
  // One form may call another through its wrapper.
  if (recording && FindHold(recording, lock) == nullptr)
    AddTakenLock(recording, mutex, mode, caller);
  return result;
}

}  // namespace

#define WG_WAIT(Name, symbol, lock, condition)                                       \
  WG_WRAP(bool, Name, WG_ABSL symbol, (void* self, void* argument, TwoWords time)) { \
    const auto wait = [=] { return real_##Name(self, argument, time); };             \
    if (IsLeftAlone(kAbsl)) return wait();                                           \
    CheckHeldForWait(OpaqueLock(kAbsl, lock), ThisCaller());                         \
    return WaitReleasing(condition, lock, ThisCaller(), wait) != 0;                  \
  }

// The library may unlock without passing through a wrapper. The guard is a pointer to its mutex.
#define WG_WRAP_RELEASE                                                                    \
  WG_WRAP(void, ReleaseEarly, WG_ABSL "19ReleasableMutexLock7ReleaseEv", (void** guard)) { \
    if (*guard != nullptr && !IsLeftAlone(kAbsl))                                          \
      Release(OpaqueLock(kAbsl, *guard), ThisCaller());                                    \
    real_ReleaseEarly(guard);                                                              \
  }

namespace debian3 {
#define WG_ABSL "_ZN4absl7debian3"
#include "interpose/frameworks/abseil_2022.inc"
#undef WG_ABSL
}  // namespace debian3

namespace lts_20220623 {
#define WG_ABSL "_ZN4absl12lts_20220623"
#include "interpose/frameworks/abseil_2022.inc"
#undef WG_ABSL
}  // namespace lts_20220623

#define WG_LOCK "5Mutex4LockEv"
#define WG_UNLOCK "5Mutex6UnlockEv"
#define WG_TRY_LOCK "5Mutex7TryLockEv"
#define WG_READER_LOCK "5Mutex10ReaderLockEv"
#define WG_READER_UNLOCK "5Mutex12ReaderUnlockEv"
#define WG_READER_TRY_LOCK "5Mutex13ReaderTryLockEv"

namespace debian7 {
#define WG_ABSL "_ZN4absl7debian7"
#include "interpose/frameworks/abseil_common.inc"
#undef WG_ABSL
}  // namespace debian7

namespace lts_20240722 {
#define WG_ABSL "_ZN4absl12lts_20240722"
#include "interpose/frameworks/abseil_common.inc"
#undef WG_ABSL
}  // namespace lts_20240722

namespace lts_20250127 {
#define WG_ABSL "_ZN4absl12lts_20250127"
#include "interpose/frameworks/abseil_common.inc"
#undef WG_ABSL
}  // namespace lts_20250127

#undef WG_LOCK
#undef WG_UNLOCK
#undef WG_TRY_LOCK
#undef WG_READER_LOCK
#undef WG_READER_UNLOCK
#undef WG_READER_TRY_LOCK
#define WG_LOCK "5Mutex4lockEv"
#define WG_UNLOCK "5Mutex6unlockEv"
#define WG_TRY_LOCK "5Mutex8try_lockEv"
#define WG_READER_LOCK "5Mutex11lock_sharedEv"
#define WG_READER_UNLOCK "5Mutex13unlock_sharedEv"
#define WG_READER_TRY_LOCK "5Mutex15try_lock_sharedEv"

namespace debian9 {
#define WG_ABSL "_ZN4absl7debian9"
#include "interpose/frameworks/abseil_common.inc"
#undef WG_ABSL
}  // namespace debian9

namespace lts_20260107 {
#define WG_ABSL "_ZN4absl12lts_20260107"
#include "interpose/frameworks/abseil_common.inc"
#undef WG_ABSL
}  // namespace lts_20260107

namespace lts_20260526 {
#define WG_ABSL "_ZN4absl12lts_20260526"
#include "interpose/frameworks/abseil_common.inc"
#undef WG_ABSL
}  // namespace lts_20260526

#undef WG_WAIT

}  // namespace waitgraph::shim
