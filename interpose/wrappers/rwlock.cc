// pthread rwlocks. glibc keeps no list of readers, so the ledger is the only place that has them.
#include <pthread.h>

#include "interpose/recorder/holds.h"
#include "interpose/recorder/plain_libc.h"
#include "interpose/recorder/real.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

WG_REAL(pthread_rwlock_rdlock);
WG_REAL(pthread_rwlock_wrlock);
WG_REAL(pthread_rwlock_tryrdlock);
WG_REAL(pthread_rwlock_trywrlock);
WG_REAL(pthread_rwlock_timedrdlock);
WG_REAL(pthread_rwlock_timedwrlock);
WG_REAL(pthread_rwlock_clockrdlock);
WG_REAL(pthread_rwlock_clockwrlock);
WG_REAL(pthread_rwlock_unlock);
WG_REAL(pthread_rwlock_init);

namespace waitgraph::shim {
namespace {

using ledger::kGivesUp;
using ledger::kShared;

WG_INLINE Stamp& StampOf(pthread_rwlock_t* lock) { return lock->__data.__pad2; }

WG_INLINE ledger::Object RwlockObject(pthread_rwlock_t* lock, int mode) {
  // glibc treats PTHREAD_RWLOCK_PREFER_WRITER_NP as preferring readers.
  if (lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP) {
    mode |= ledger::kPrefersWriters;
  }
  if (lock->__data.__shared != 0) [[unlikely]] {
    return ObjectAt(lock, ledger::Kind::kRwlock, mode | ledger::kProcessShared,
                    CountedGeneration(lock));
  }
  return ObjectAt(lock, ledger::Kind::kRwlock, mode, GenerationOf(Load(StampOf(lock))));
}

int Acquired(int result, pthread_rwlock_t* lock, int mode, const Caller& caller) {
  if (result != 0) return result;
  const Recording recording;
  if (!recording) return 0;
  if (lock->__data.__shared == 0) {
    // Several readers may be here at once.
    if (Load(StampOf(lock)) == 0)
      CompareAndSwap<uint64_t>(StampOf(lock), 0, NewStamp(thread_state));
    if ((Load(StampOf(lock)) & kHandedOver) != 0) return 0;
  }
  AddHold(RwlockObject(lock, mode), caller);
  return 0;
}

template <typename Function, typename... Args>
int WaitAndAcquire(const Function& real, int mode, const Caller& caller, pthread_rwlock_t* lock,
                   Args... args) {
  const int result =
      WaitIn({.object = RwlockObject(lock, mode)}, caller, [&] { return real(lock, args...); });
  return Acquired(result, lock, mode, caller);
}

int LockSlowly(pthread_rwlock_t* lock, int mode, const Caller& caller) {
  return WaitAndAcquire(mode == kShared ? real_pthread_rwlock_rdlock : real_pthread_rwlock_wrlock,
                        mode, caller, lock);
}

template <typename Function>
WG_INLINE int Lock(const Function& real_try, pthread_rwlock_t* lock, int mode) {
  if (!IsFast(thread_state) || !has_plain_libc || real_try.resolved()(lock) != 0) [[unlikely]] {
    return SlowPath<LockSlowly>(lock, mode);
  }
  ThreadState& thread = thread_state;
  const uint64_t stamp = Load(StampOf(lock));
  // Only a private lock has a stamp.
  if (stamp == 0 || (stamp & kStampFlags) != 0 || lock->__data.__flags != 0 ||
      thread.top >= thread.limit) [[unlikely]] {
    return SlowPath<Acquired>(0, lock, mode);
  }
  const ledger::Object held = ObjectAt(lock, ledger::Kind::kRwlock, mode, GenerationOf(stamp));
  return PushHold(thread, held, ThisCaller()) ? RecordNewChain() : 0;
}

__attribute__((noinline)) int UnlockSlowly(pthread_rwlock_t* lock) {
  const bool has_stamp = lock->__data.__shared == 0 && Load(StampOf(lock)) != 0;
  if (!RecordRelease(lock) && has_stamp && (Load(StampOf(lock)) & kHandedOver) == 0) {
    __atomic_fetch_or(&StampOf(lock), kHandedOver, __ATOMIC_RELAXED);
    RecordReleaseByAnyone(RwlockObject(lock, 0));
  }
  return real_pthread_rwlock_unlock(lock);
}

}  // namespace

WG_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t* lock) {
  return Lock(real_pthread_rwlock_tryrdlock, lock, kShared);
}

WG_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t* lock) {
  return Lock(real_pthread_rwlock_trywrlock, lock, 0);
}

WG_EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) {
  return Acquired(real_pthread_rwlock_tryrdlock(lock), lock, kShared | kGivesUp, ThisCaller());
}

WG_EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) {
  return Acquired(real_pthread_rwlock_trywrlock(lock), lock, kGivesUp, ThisCaller());
}

WG_EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const timespec* deadline) {
  return WaitAndAcquire(real_pthread_rwlock_timedrdlock, kShared | kGivesUp, ThisCaller(), lock,
                        deadline);
}

WG_EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const timespec* deadline) {
  return WaitAndAcquire(real_pthread_rwlock_timedwrlock, kGivesUp, ThisCaller(), lock, deadline);
}

WG_EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                                         const timespec* deadline) {
  return WaitAndAcquire(real_pthread_rwlock_clockrdlock, kShared | kGivesUp, ThisCaller(), lock,
                        clock, deadline);
}

WG_EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                                         const timespec* deadline) {
  return WaitAndAcquire(real_pthread_rwlock_clockwrlock, kGivesUp, ThisCaller(), lock, clock,
                        deadline);
}

WG_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* lock) {
  ThreadState& thread = thread_state;
  if (!IsFast(thread) || !PopHold(thread, lock)) [[unlikely]]
    return UnlockSlowly(lock);
  return real_pthread_rwlock_unlock.resolved()(lock);
}

WG_EXPORT int pthread_rwlock_init(pthread_rwlock_t* lock, const pthread_rwlockattr_t* attributes) {
  const int result = real_pthread_rwlock_init(lock, attributes);
  if (thread_state.top != thread_state.holds) RecordLockReset(lock);
  if (result == 0 && lock->__data.__shared != 0) Add(GenerationCounter(lock), 1);
  return result;
}

}  // namespace waitgraph::shim
