#include "interpose/core/seen_chains.h"

#include "interpose/core/arena.h"

namespace waitgraph::shim {
namespace {

constexpr size_t kDisplacedChainBits = 13;
constexpr uint32_t kDisplacementsForTable = 2048;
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

bool MarkChainSeen(const Recording& recording, uint64_t chain) {
  const ThreadState& thread = recording.thread();
  ThreadSlot& slot = recording.slot();
  const uint64_t seed = thread.chain_seed;
  const uint64_t displaced = slot.seen_chains[CellOfChain(chain)] - seed;
  PutChainAtHand(thread, chain);
  // One that was put there under another seed now reads as belonging to some other cell.
  if (CellOfChain(displaced) != CellOfChain(chain)) return true;
  if (slot.displaced_chains == nullptr) {
    if (++slot.displacements == kDisplacementsForTable) slot.displaced_chains = NewTable();
    return true;
  }
  const bool is_new = DisplacedCell(slot, chain) != chain + seed;
  DisplacedCell(slot, displaced) = displaced + seed;
  return is_new;
}

}  // namespace waitgraph::shim
