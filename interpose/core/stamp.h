// Lock identity. std::mutex never calls init or destroy, and addresses get reused, so the shim
// marks a lock in a field that libc leaves unused and that every constructor zeroes.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/generations.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// A stamp is 0, or [generation:32][serial of the first thread to take the lock:24][flags:8]. A lock
// with any flag leaves the fast path.
inline constexpr uint64_t kStampFlags = 0xff;
inline constexpr uint64_t kHandedOver = 4;  // One thread took it and another released it.
inline constexpr uint64_t kFeatureFlags = kStampFlags & ~kHandedOver;

// What a plain mutex has room for. Only its holder writes them.
struct __attribute__((may_alias)) Marks {
  uint64_t stamp;
  uint64_t feature_word;
};

WG_INLINE uint32_t GenerationOf(uint64_t stamp) { return static_cast<uint32_t>(stamp >> 32); }

WG_INLINE uint64_t WithGeneration(uint64_t stamp, uint32_t generation) {
  return uint64_t{generation} << 32 | (stamp & UINT32_MAX);
}

// What a thread's stamps count up from. The generation starts far from any other thread's.
inline uint64_t FirstStamp(uint64_t seed, uint32_t serial) {
  return WithGeneration(serial << 8, GenerationOf(seed));
}

WG_INLINE uint64_t NewStamp(ThreadState& thread) {
  do {
    thread.next_stamp =
        (thread.next_stamp + (uint64_t{1} << 32)) % (uint64_t{ledger::kFirstBatchGeneration} << 32);
  } while (GenerationOf(thread.next_stamp) == 0);
  return thread.next_stamp;
}

inline bool WasFirstTakenByThisThread(const Recording& recording, uint64_t stamp) {
  return ((stamp ^ recording.thread().next_stamp) & UINT32_MAX & ~kStampFlags) == 0;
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

// A bit of an object's `scratch`: its generation is in the lock's own bytes.
inline constexpr uint8_t kStamped = 2;

WG_INLINE ledger::Object StampedAt(const volatile void* address, ledger::Kind kind, int mode,
                                   uint64_t stamp) {
  ledger::Object lock = ObjectAt(address, kind, mode, GenerationOf(stamp));
  lock.scratch = kStamped;
  return lock;
}

}  // namespace waitgraph::shim
