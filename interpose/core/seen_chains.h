// The chains of locks that a thread has taken, so that it logs each only once.
//
// The fast path looks in one cell of a small table. A thread whose chains keep displacing each
// other there gets a larger table for those that were displaced.
#pragma once

#include <cstdint>

#include "interpose/core/recording.h"

namespace waitgraph::shim {

inline constexpr size_t kDisplacedChainBits = 13;

WG_INLINE size_t CellOfChain(uint64_t chain) { return chain >> (64 - kSeenChainBits); }

WG_INLINE bool IsChainAtHand(const ThreadState& thread, uint64_t chain) {
  return __builtin_expect(thread.slot->seen_chains[CellOfChain(chain)] == chain + thread.chain_seed,
                          true);
}

WG_INLINE void PutChainAtHand(const ThreadState& thread, uint64_t chain) {
  thread.slot->seen_chains[CellOfChain(chain)] = chain + thread.chain_seed;
}

// Returns whether `chain` was in the larger table.
bool SwapWithDisplaced(const Recording& recording, uint64_t chain, uint64_t displaced);

// For a chain that is not at hand. Returns whether it is new.
WG_INLINE bool MarkChainSeen(const Recording& recording, uint64_t chain) {
  // While every chain is new the larger table only costs time, so it is then tried now and again.
  constexpr uint32_t kMissesOfATry = 2 << kDisplacedChainBits;
  constexpr uint32_t kMissesBetweenTries = 16 * kMissesOfATry;
  const ThreadState& thread = recording.thread();
  const uint64_t displaced = thread.slot->seen_chains[CellOfChain(chain)] - thread.chain_seed;
  PutChainAtHand(thread, chain);
  // One that was put there under another seed now reads as belonging to some other cell.
  return CellOfChain(displaced) != CellOfChain(chain) ||
         ++thread.slot->chain_misses % kMissesBetweenTries >= kMissesOfATry ||
         !SwapWithDisplaced(recording, chain, displaced);
}

// Each chain of locks counts as new when the thread next takes it.
inline void ForgetSeenChains(ThreadState& thread) { thread.chain_seed = Mix(thread.chain_seed, 1); }

}  // namespace waitgraph::shim
