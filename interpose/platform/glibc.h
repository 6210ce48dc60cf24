// glibc's private layouts and habits. Include libc.h instead.
#pragma once

#include <link.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <threads.h>

#include <cstddef>
#include <cstdint>

#include "interpose/platform/arch.h"
#include "interpose/platform/atomics.h"

namespace waitgraph::shim::libc {

// False behind a sanitizer, which must see each lock call as the program made it, and with a glibc
// whose locks do not work as the functions below that end in Directly assume.
extern WG_HIDDEN bool is_next_in_line;

// Sets it, by watching what the real functions do to a lock.
void Probe();

// --- Mutexes ---

// Bits of __kind.
inline constexpr int kMutexTypeMask = 3;
inline constexpr int kMutexRobust = 16;
inline constexpr int kMutexPriorityMask = 32 | 64;
inline constexpr int kMutexProcessShared = 128;

WG_INLINE pthread_mutex_t* AsPthread(mtx_t* mutex) {
  return reinterpret_cast<pthread_mutex_t*>(mutex);
}

WG_INLINE bool IsDefault(const pthread_mutex_t* mutex) { return mutex->__data.__kind == 0; }

// Neither robust, nor with a priority protocol, nor process-shared.
WG_INLINE bool IsPlain(const pthread_mutex_t* mutex) {
  return (mutex->__data.__kind & (kMutexRobust | kMutexPriorityMask | kMutexProcessShared)) == 0;
}

WG_INLINE bool IsProcessShared(const pthread_mutex_t* mutex) {
  return (mutex->__data.__kind & kMutexProcessShared) != 0;
}

inline bool IsRobust(const pthread_mutex_t* mutex) {
  return (mutex->__data.__kind & kMutexRobust) != 0;
}

inline bool IsDestroyed(const pthread_mutex_t* mutex) { return mutex->__data.__kind == -1; }
inline bool IsFree(const pthread_mutex_t* mutex) { return Load(mutex->__data.__lock) == 0; }

// Whether it refuses an unlock by any thread but its owner.
inline bool ChecksOwner(const pthread_mutex_t* mutex) {
  const int type = mutex->__data.__kind & kMutexTypeMask;
  return IsRobust(mutex) || type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
}

// Whether these bytes, which may be anything, could be a mutex that has a holder or a thread in a
// condition wait.
WG_INLINE bool MayBeInUse(const pthread_mutex_t* mutex) {
  constexpr unsigned kMaxTid = 1U << 22;
  const auto& data = mutex->__data;
  return data.__nusers - 1 < kMaxTid && static_cast<unsigned>(data.__owner) <= kMaxTid &&
         static_cast<unsigned>(data.__kind) < 1024 && (data.__lock == 0) == (data.__owner == 0);
}

// A tid, or 0.
inline int32_t OwnerOf(const pthread_mutex_t* mutex) { return mutex->__data.__owner; }

// Two words that a plain mutex never uses, and that every constructor zeroes.
WG_INLINE void* SpareWordsOf(pthread_mutex_t* mutex) { return &mutex->__data.__list; }

// What glibc does to take a free default mutex. Doing it here saves a call.
WG_INLINE bool TryLockDirectly(pthread_mutex_t* mutex, int32_t tid) {
  if (!IsDefault(mutex) || !CompareAndSwap(mutex->__data.__lock, 0, 1)) return false;
  mutex->__data.__owner = tid;
  ++mutex->__data.__nusers;
  return true;
}

// It is the very call that glibc would make, so it must not pass the gate, which might refuse it.
WG_INLINE void WakeOneWaiter(pthread_mutex_t* mutex) {
  EnterKernel(SYS_futex, {AsWord(&mutex->__data.__lock), FUTEX_WAKE_PRIVATE, 1});
}

// The same, to release one.
WG_INLINE bool TryUnlockDirectly(pthread_mutex_t* mutex) {
  if (!IsDefault(mutex)) return false;
  mutex->__data.__owner = 0;
  --mutex->__data.__nusers;
  if (__atomic_exchange_n(&mutex->__data.__lock, 0, __ATOMIC_RELEASE) > 1) [[unlikely]]
    WakeOneWaiter(mutex);
  return true;
}

// --- Rwlocks ---

// `__readers` counts in these. The bits below are for a writer, and the top one for an overflow.
inline constexpr unsigned kOneReader = 8;
inline constexpr unsigned kNotReaders = (kOneReader - 1) | 1U << 31;

// What glibc does for a reader while no writer has or wants the lock. It guesses the count, since
// reading what an atomic instruction has just written takes longer than that instruction.
WG_INLINE bool TryCountReaders(pthread_rwlock_t* lock, unsigned guess, unsigned change) {
  while (!__atomic_compare_exchange_n(&lock->__data.__readers, &guess, guess + change, false,
                                      __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
    [[unlikely]] {
      if (((guess | (guess + change)) & kNotReaders) != 0) return false;
    }
  return true;
}

WG_INLINE bool TryReadLockDirectly(pthread_rwlock_t* lock) {
  return TryCountReaders(lock, 0, kOneReader);
}

WG_INLINE bool TryUnlockDirectly(pthread_rwlock_t* lock) {
  return Load(lock->__data.__cur_writer) == 0 && TryCountReaders(lock, kOneReader, -kOneReader);
}

WG_INLINE bool IsDefault(const pthread_rwlock_t* lock) { return lock->__data.__flags == 0; }
WG_INLINE bool IsProcessShared(const pthread_rwlock_t* lock) { return lock->__data.__shared != 0; }

// PTHREAD_RWLOCK_PREFER_WRITER_NP prefers readers.
WG_INLINE bool PrefersWriters(const pthread_rwlock_t* lock) {
  return lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

WG_INLINE uint64_t& SpareWordOf(pthread_rwlock_t* lock) { return lock->__data.__pad2; }

inline bool IsFree(const pthread_rwlock_t* lock) {
  constexpr unsigned kWritePhase = 1;
  return (Load(lock->__data.__readers) & ~kWritePhase) == 0;
}

// Whether these bytes, which may be anything, could be a rwlock that has a holder.
WG_INLINE bool MayBeInUse(const pthread_rwlock_t* lock) {
  const auto& data = lock->__data;
  return !IsFree(lock) && data.__pad3 == 0 && data.__pad4 == 0 &&
         data.__flags <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP &&
         (data.__shared == 1 || (data.__shared == 0 && data.__pad2 != 0));
}

// --- Condition variables and semaphores ---

WG_INLINE bool IsProcessShared(const pthread_cond_t* condvar) {
  return (Load(condvar->__data.__wrefs) & 1) != 0;
}

// The flag follows the value and the count of waiters.
WG_INLINE bool IsProcessShared(const sem_t* semaphore) { return semaphore->__size[8] != 0; }

// --- Once flags ---

WG_INLINE bool IsDone(const pthread_once_t* flag) {
  constexpr int kDone = 2;
  return (Load(*flag) & kDone) != 0;
}
WG_INLINE bool IsDone(const once_flag* flag) { return IsDone(&flag->__data); }

// --- Threads ---

struct StackBounds {
  uint64_t low;
  uint64_t high;
};

StackBounds MainStack();

// Of the calling thread, which was created with `stack_size`, or 0 if that is not known.
StackBounds OwnStack(size_t stack_size);

// Has the kernel mark `mutex` when the calling thread dies, by taking it as a robust one. It needs
// neither a key nor a system call. Returns false if it could not.
bool MarkAtDeath(pthread_mutex_t* mutex);
void UnmarkAtDeath(pthread_mutex_t* mutex);

// False where glibc does not say, which is before 2.32.
bool IsOnlyThread();

// The stack pointer that a jmp_buf holds.
uint64_t JumpTarget(const void* buffer);

// --- The loader ---

// Its own record. A program that names `_r_debug` has a copy of that, which is never updated.
const r_debug& Loader();

}  // namespace waitgraph::shim::libc
