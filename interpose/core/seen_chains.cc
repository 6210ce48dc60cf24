#include "interpose/core/seen_chains.h"

#include "interpose/core/arena.h"

namespace waitgraph::shim {
namespace {

constexpr uint32_t kMissesForTable = 2048;
constexpr uint32_t kMaxTables = 64;

uint32_t tables_asked_for;

uint64_t* NewTable() {
  if (Add(tables_asked_for, 1) >= kMaxTables) return nullptr;
  return static_cast<uint64_t*>(
      Allocate(sizeof(uint64_t) << kDisplacedChainBits, Purpose::kLiveState));
}

uint64_t& DisplacedCell(const ThreadSlot& slot, uint64_t chain) {
  return slot.displaced_chains[chain >> (64 - kDisplacedChainBits)];
}

}  // namespace

WG_NOINLINE bool SwapWithDisplaced(const Recording& recording, uint64_t chain, uint64_t displaced) {
  ThreadSlot& slot = recording.slot();
  if (slot.displaced_chains == nullptr) {
    if (slot.chain_misses == kMissesForTable) slot.displaced_chains = NewTable();
    return false;
  }
  const uint64_t seed = recording.thread().chain_seed;
  const bool was_there = DisplacedCell(slot, chain) == chain + seed;
  DisplacedCell(slot, displaced) = displaced + seed;
  if (was_there) slot.chain_misses = 0;
  return was_there;
}

}  // namespace waitgraph::shim
