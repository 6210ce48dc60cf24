// A thread's record in the ledger, with the parts of it that no reader looks at.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/abi/ledger.h"

namespace waitgraph::shim {

inline constexpr size_t kSeenChainBits = 11;
inline constexpr size_t kKnownSiteBits = 4;
inline constexpr size_t kBatches = 16;
inline constexpr size_t kInlineHolds = 12;

// Bits of ThreadSlot::ending.
inline constexpr uint32_t kDetached = 1;
inline constexpr uint32_t kExited = 2;
inline constexpr uint32_t kForeign = 4;  // No wrapper started it. Only the reaper frees its slot.

enum class StartPhase : uint8_t { kCreated, kCreatorReads, kIndexed };

// Generations for new mutexes that are first taken in one context.
struct Batch {
  uint64_t context;
  uint32_t next;
  uint32_t end;
};

struct CallPath;

// A site that a thread of this slot has been at, and what was worked out for it.
struct KnownSite {
  uint64_t pc_and_kind;
  uint32_t modules_version;
  uint32_t compared;  // A bit for each word of the trail that tells it from others.
  uint64_t hash;
  uint32_t finished_id;  // These two are the depot's.
  const CallPath* path;
  uint64_t trail[ledger::kTrailWords];
};

// What features keep in a slot follows it: see feature_state.h.
struct ThreadSlot {
  ledger::Slot shared;
  ThreadSlot* next_idle;
  uint32_t users;  // The thread, and its creator until pthread_create has returned.
  uint32_t ending;
  StartPhase start_phase;
  uint32_t origin;  // See SavedSite.
  void* start_routine;
  void* start_argument;
  size_t stack_size;
  // Frames that may be read lie in [stack_low, stack_low + stack_span]. Any thread may zero the
  // span.
  uint64_t stack_low;
  uint64_t stack_span;
  uint8_t sites_learnt;
  bool has_inherited_holds;
  bool has_unnamed_log;       // It has logged locks, and not yet its end.
  ledger::Hold* grown_holds;  // The largest array that any thread of this slot has needed.
  size_t grown_capacity;
  ledger::LogBlock* oldest_log_block;
  ledger::LogBlock* log_block;
  // Like every array of holds, it has a sentinel at either end that matches no lock.
  ledger::Hold inline_holds[kInlineHolds + 2];
  Batch batches[kBatches];
  KnownSite known_sites[size_t{1} << kKnownSiteBits];
  uint32_t chain_misses;  // In a row. These three are for seen_chains.h.
  uint64_t* displaced_chains;
  uint64_t seen_chains[size_t{1} << kSeenChainBits];
  uint16_t repeats[size_t{1} << kSeenChainBits];  // For each of those: a tag, and a count.
};

}  // namespace waitgraph::shim
