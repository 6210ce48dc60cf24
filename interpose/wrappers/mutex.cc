// pthread and C11 mutexes.
#include "interpose/wrappers/mutex.h"

#include <threads.h>

#include <cerrno>

#include "interpose/recorder/holds.h"
#include "interpose/recorder/plain_libc.h"
#include "interpose/recorder/queues.h"
#include "interpose/recorder/real.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

WG_REAL(pthread_mutex_lock);
WG_REAL(pthread_mutex_trylock);
WG_REAL(pthread_mutex_timedlock);
WG_REAL(pthread_mutex_clocklock);
WG_REAL(pthread_mutex_unlock);
WG_REAL(pthread_mutex_init);
WG_REAL(pthread_mutex_destroy);
WG_REAL(mtx_lock);
WG_REAL(mtx_trylock);
WG_REAL(mtx_timedlock);
WG_REAL(mtx_unlock);

namespace waitgraph::shim {

void AddMutexHold(pthread_mutex_t* mutex, int mode, const Caller& caller) {
  if (!IsPlain(mutex) && thread_state.reactor_relocks_left > 0) --thread_state.reactor_relocks_left;
  if (IsPlain(mutex)) {
    Stamp& stamp = StampOf(mutex);
    if (stamp == 0) stamp = NewStamp(thread_state);
    if ((stamp & kHandedOver) != 0) return;
    if (thread_state.reactor_relocks_left > 0) NoteReactorRelock(mutex, caller);
    if ((stamp & kParkedOn) != 0) NoteQueueTouch(mutex, caller);
  }
  AddHold(MutexObject(mutex, mode), caller);
}

namespace {

bool IsAcquired(int result) { return result == 0 || result == EOWNERDEAD; }

int Acquired(int result, pthread_mutex_t* mutex, int mode, const Caller& caller) {
  if (!IsAcquired(result)) return result;
  if (const Recording recording; recording) AddMutexHold(mutex, mode, caller);
  return result;
}

ledger::Object AwaitedMutex(pthread_mutex_t* mutex, int mode) {
  ledger::Object object = MutexObject(mutex, mode);
  if (IsPlain(mutex) && (Load(StampOf(mutex)) & kHandedOver) != 0) {
    object.kind = ledger::Kind::kSemaphore;  // That is what the program uses it as.
  }
  return object;
}

template <typename Call>
int WaitAndAcquire(pthread_mutex_t* mutex, int mode, const Caller& caller, Call call,
                   int timeout_result = ETIMEDOUT) {
  const int result = WaitIn({.object = AwaitedMutex(mutex, mode)}, caller, call, timeout_result);
  return Acquired(result, mutex, mode, caller);
}

int LockSlowly(pthread_mutex_t* mutex, const Caller& caller) {
  // A try-lock can leave a robust mutex that is beyond recovery locked.
  const bool is_untried = mutex->__data.__kind != 0 && IsPlain(mutex);
  if (has_plain_libc && is_untried && real_pthread_mutex_trylock(mutex) == 0)
    return Acquired(0, mutex, 0, caller);
  // Nothing unwinds through this call, so it needs no guard.
  const WaitLevel level = BeginWait({.object = AwaitedMutex(mutex, 0)}, caller);
  const int result = real_pthread_mutex_lock(mutex);
  if (const Recording recording; recording) {
    PopWait(level, false);
    if (IsAcquired(result)) AddMutexHold(mutex, 0, caller);
  }
  return result;
}

__attribute__((noinline)) int RecordFirstAcquisition(pthread_mutex_t* mutex) {
  const Recording recording;
  if (const uint64_t generation = recording ? LogFirstAcquisition() : 0) {
    StampOf(mutex) = generation << 32 | (StampOf(mutex) & UINT32_MAX);
  }
  return 0;
}

// The fast path, for a plain mutex that the thread has just taken.
WG_INLINE int RecordPlainLock(ThreadState& thread, pthread_mutex_t* mutex, int mode) {
  uint64_t stamp = StampOf(mutex);
  const bool is_new = stamp == 0;
  if (is_new) [[unlikely]]
    StampOf(mutex) = stamp = NewStamp(thread);
  if ((stamp & kStampFlags) != 0 || thread.top >= thread.limit) [[unlikely]] {
    return SlowPath<Acquired>(0, mutex, mode);
  }
  const ledger::Object lock = ObjectAt(mutex, ledger::Kind::kMutex, mode, GenerationOf(stamp));
  if (!PushHold(thread, lock, ThisCaller())) [[likely]]
    return 0;
  return is_new ? RecordFirstAcquisition(mutex) : RecordNewChain();
}

// Only a mutex that checks nothing lets another thread unlock it.
bool IsHeldByAnother(const pthread_mutex_t* mutex) {
  const int type = mutex->__data.__kind & kMutexTypeMask;
  const int owner = mutex->__data.__owner;
  return IsPlain(mutex) && type != PTHREAD_MUTEX_RECURSIVE && type != PTHREAD_MUTEX_ERRORCHECK &&
         owner != 0 && owner != OwnSlot().thread.tid && owner != thread_state.tid_before_fork;
}

__attribute__((noinline)) void Releasing(pthread_mutex_t* mutex) {
  const Recording recording;
  if (!recording) return;
  if (ledger::Hold* hold = FindHold(mutex)) return RemoveHold(*hold);
  if (!IsHeldByAnother(mutex) || (StampOf(mutex) & kHandedOver) != 0) return;
  StampOf(mutex) |= kHandedOver;
  NoteHandedOver(MutexObject(mutex));
}

__attribute__((noinline)) int UnlockSlowly(pthread_mutex_t* mutex) {
  Releasing(mutex);
  return real_pthread_mutex_unlock(mutex);
}

void NewLifetime(const pthread_mutex_t* mutex) {
  // A thread that holds nothing has nothing to forget, and an allocator may be starting up.
  if (thread_state.top != thread_state.holds) RecordLockReset(mutex);
  if (!IsPlain(mutex)) Add(GenerationCounter(mutex), 1);
}

pthread_mutex_t* AsPthread(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }

}  // namespace

// Trying first keeps the cost of publishing a wait off the uncontended path.
WG_EXPORT int pthread_mutex_lock(pthread_mutex_t* mutex) {
  ThreadState& thread = thread_state;
  if (!IsFast(thread) || !has_plain_libc || mutex->__data.__kind != 0 ||
      !TryLockDirectly(mutex, thread.tid)) [[unlikely]] {
    return SlowPath<LockSlowly>(mutex);
  }
  return RecordPlainLock(thread, mutex, 0);
}

WG_EXPORT int pthread_mutex_trylock(pthread_mutex_t* mutex) {
  const int result = real_pthread_mutex_trylock(mutex);
  if (result != 0 || !IsFast(thread_state) || !IsPlain(mutex)) {
    return Acquired(result, mutex, ledger::kGivesUp, ThisCaller());
  }
  return RecordPlainLock(thread_state, mutex, ledger::kGivesUp);
}

WG_EXPORT int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* deadline) {
  return WaitAndAcquire(mutex, ledger::kGivesUp, ThisCaller(),
                        [=] { return real_pthread_mutex_timedlock(mutex, deadline); });
}

WG_EXPORT int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                      const timespec* deadline) {
  return WaitAndAcquire(mutex, ledger::kGivesUp, ThisCaller(),
                        [=] { return real_pthread_mutex_clocklock(mutex, clock, deadline); });
}

WG_EXPORT int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  ThreadState& thread = thread_state;
  if (!IsFast(thread) || !PopHold(thread, mutex)) [[unlikely]]
    return UnlockSlowly(mutex);
  return real_pthread_mutex_unlock.resolved()(mutex);
}

WG_EXPORT int pthread_mutex_init(pthread_mutex_t* mutex, const pthread_mutexattr_t* attributes) {
  const int result = real_pthread_mutex_init(mutex, attributes);
  if (result == 0) NewLifetime(mutex);
  return result;
}

WG_EXPORT int pthread_mutex_destroy(pthread_mutex_t* mutex) {
  const int result = real_pthread_mutex_destroy(mutex);
  if (result == 0 && thread_state.top != thread_state.holds) RecordLockReset(mutex);
  return result;
}

WG_EXPORT int mtx_lock(mtx_t* mutex) {
  if (real_mtx_trylock(mutex) == thrd_success) {
    return Acquired(thrd_success, AsPthread(mutex), 0, ThisCaller());
  }
  return WaitAndAcquire(AsPthread(mutex), 0, ThisCaller(), [=] { return real_mtx_lock(mutex); });
}

WG_EXPORT int mtx_trylock(mtx_t* mutex) {
  return Acquired(real_mtx_trylock(mutex), AsPthread(mutex), ledger::kGivesUp, ThisCaller());
}

WG_EXPORT int mtx_timedlock(mtx_t* mutex, const timespec* deadline) {
  return WaitAndAcquire(
      AsPthread(mutex), ledger::kGivesUp, ThisCaller(),
      [=] { return real_mtx_timedlock(mutex, deadline); }, thrd_timedout);
}

WG_EXPORT int mtx_unlock(mtx_t* mutex) {
  Releasing(AsPthread(mutex));
  return real_mtx_unlock(mutex);
}

}  // namespace waitgraph::shim
