// Lock identity. std::mutex never calls init or destroy, and addresses get reused, so the shim
// marks a lock in a field that glibc leaves unused and that every constructor zeroes.
#pragma once

#include <pthread.h>

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/recorder/thread_state.h"

namespace waitgraph::shim {

// A stamp is 0, or [generation:32][serial of the first thread to take the lock:24][flags:8].
using Stamp __attribute__((may_alias)) = uint64_t;

inline constexpr uint64_t kParkedOn = 1;    // A thread has waited with this mutex.
inline constexpr uint64_t kIdledOn = 2;     // ...and not for a reply.
inline constexpr uint64_t kHandedOver = 4;  // One thread took it and another released it.
inline constexpr uint64_t kStampFlags = 0xff;

// Bits of glibc's __kind.
inline constexpr int kMutexTypeMask = 3;
inline constexpr int kMutexRobust = 16;
inline constexpr int kMutexPriorityMask = 32 | 64;
inline constexpr int kMutexProcessShared = 128;

WG_INLINE bool IsPlain(const pthread_mutex_t* mutex) {
  return (mutex->__data.__kind & (kMutexRobust | kMutexPriorityMask | kMutexProcessShared)) == 0;
}

// Only a plain mutex has room for these two. They are written only while it is held.
WG_INLINE Stamp& StampOf(pthread_mutex_t* mutex) {
  return reinterpret_cast<Stamp&>(mutex->__data.__list.__prev);
}
WG_INLINE Stamp& TouchCountOf(pthread_mutex_t* mutex) {
  return reinterpret_cast<Stamp&>(mutex->__data.__list.__next);
}

WG_INLINE uint32_t GenerationOf(uint64_t stamp) { return static_cast<uint32_t>(stamp >> 32); }

WG_INLINE uint64_t NewStamp(ThreadState& thread) {
  do {
    thread.next_stamp =
        (thread.next_stamp + (uint64_t{1} << 32)) % (uint64_t{ledger::kFirstBatchGeneration} << 32);
  } while (GenerationOf(thread.next_stamp) == 0);
  return thread.next_stamp;
}

inline bool WasFirstTakenByThisThread(uint64_t stamp) {
  return ((stamp ^ thread_state.next_stamp) & UINT32_MAX & ~kStampFlags) == 0;
}

// Locks with no room for a stamp get a new generation at each init and destroy call. Addresses
// share counters, which can split one lock in two, but never joins two into one.
inline uint32_t counted_generations[4096];

WG_INLINE uint32_t& GenerationCounter(const volatile void* lock) {
  return counted_generations[Mix(0, AsWord(lock)) >> 52];
}
WG_INLINE uint32_t CountedGeneration(const volatile void* lock) {
  return Load(GenerationCounter(lock)) + 1;
}

WG_INLINE ledger::Object ObjectAt(const volatile void* address, ledger::Kind kind, int mode = 0,
                                  uint32_t generation = 0) {
  return {.address = AsWord(address),
          .generation = generation,
          .kind = kind,
          .mode = static_cast<uint8_t>(mode),
          .state = ledger::HoldState::kHeld,
          .scratch = 0};
}

// How to record a mutex as it is now.
inline ledger::Object MutexObject(pthread_mutex_t* mutex, int mode = 0) {
  if ((mutex->__data.__kind & kMutexProcessShared) != 0) mode |= ledger::kProcessShared;
  return ObjectAt(mutex, ledger::Kind::kMutex, mode,
                  IsPlain(mutex) ? GenerationOf(Load(StampOf(mutex))) : CountedGeneration(mutex));
}

}  // namespace waitgraph::shim
