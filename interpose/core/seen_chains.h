// The chains of locks that a thread has taken, so that it logs each only once.
//
// The fast path looks in one cell of a small table. A thread whose chains keep displacing each
// other there gets a larger table for those that were displaced.
#pragma once

#include <cstdint>

#include "interpose/core/recording.h"

namespace waitgraph::shim {

WG_INLINE size_t CellOfChain(uint64_t chain) { return chain >> (64 - kSeenChainBits); }

WG_INLINE bool IsChainAtHand(const ThreadState& thread, uint64_t chain) {
  return __builtin_expect(thread.slot->seen_chains[CellOfChain(chain)] == chain + thread.chain_seed,
                          true);
}

WG_INLINE void PutChainAtHand(const ThreadState& thread, uint64_t chain) {
  thread.slot->seen_chains[CellOfChain(chain)] = chain + thread.chain_seed;
}

// For a chain that is not at hand. Returns whether it is new.
bool MarkChainSeen(const Recording& recording, uint64_t chain);

// Each chain of locks counts as new when the thread next takes it.
inline void ForgetSeenChains(ThreadState& thread) { thread.chain_seed = Mix(thread.chain_seed, 1); }

}  // namespace waitgraph::shim
