// The part of the ledger that tells who could end a wait: past signals, and threads lost in a fork.
#pragma once

#include "interpose/abi/ledger.h"

namespace waitgraph::ledger {

// Threads, as a bit for each serial. Large serials share the bits of small ones.
struct ThreadSet {
  static constexpr uint32_t kBits = 192;

  uint64_t words[kBits / 64];
  uint64_t has_large_serial;
};

// Who has signalled, posted or woken an object.
struct Signallers {
  ThreadSet threads;
  Wake last;
  Pointer last_locks[2];  // What the last one held or had just let go. All ones if too many.
  uint32_t is_repeated;
  uint32_t last_guard;  // The shim's own.
};

inline constexpr size_t kObjectsPerBucket = 8;

// An object that must make room leaves its threads behind, so those of every object are always
// among its own and the evicted.
struct SignallerBucket {
  Pointer addresses[kObjectsPerBucket];
  ThreadSet evicted_threads;
  uint64_t evicted_addresses[4];  // By EvictionBit.
  Signallers objects[kObjectsPerBucket];
};

inline size_t SignallerBucketOf(Pointer address) { return (address * 0x9e3779b97f4a7c15) >> 54; }
inline size_t EvictionBit(Pointer address) { return (address * 0xc2b2ae3d27d4eb4f) >> 56; }

inline constexpr size_t kRecentlySignalled = 4;
inline constexpr size_t kMaxLostThreads = 256;

// A thread that the process's parent had when it forked.
struct LostThread {
  ThreadName thread;
  Pointer routine;
  Object awaited;  // Its kind is kNone if it was in no wait.
  Pointer queue;   // The mutex of the condition wait in which it idles.
  Pointer signalled[kRecentlySignalled];
};

}  // namespace waitgraph::ledger
