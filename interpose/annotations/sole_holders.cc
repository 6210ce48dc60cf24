#include "interpose/annotations/sole_holders.h"

#include <array>

#include "interpose/platform/atomics.h"

namespace waitgraph::shim {
namespace {

constexpr int kHolderCellBits = 9;
constexpr uint64_t kDisputed = uint64_t{1} << 63;

// The addresses of locks that are held exclusively. One that is pushed out only goes unchecked.
constinit std::array<uint64_t, 1 << kHolderCellBits> exclusively_held{};

uint64_t& CellOf(ledger::Pointer lock) {
  return exclusively_held[Mix(0, lock) >> (64 - kHolderCellBits)];
}

}  // namespace

void ResetSoleHolders() { exclusively_held = {}; }

bool AdmitHolder(const Recording& recording, const ledger::Object& lock, const Caller& caller) {
  uint64_t& cell = CellOf(lock.address);
  const uint64_t seen = Load(cell);
  if (seen == (lock.address | kDisputed)) return false;
  if (seen == lock.address) {
    Store(cell, lock.address | kDisputed);
    Misuse(recording, "a lock was taken whose exclusive holder had not released it", caller);
    return false;
  }
  if ((lock.mode & ledger::kShared) == 0 && (seen & kDisputed) == 0) Store(cell, lock.address);
  return true;
}

void DismissHolder(ledger::Pointer lock) {
  if (Load(CellOf(lock)) == lock) Store(CellOf(lock), 0);
}

bool ForgetHolders(ledger::Pointer lock) {
  const uint64_t seen = Load(CellOf(lock));
  if ((seen & ~kDisputed) == lock) Store(CellOf(lock), 0);
  return seen == lock;
}

}  // namespace waitgraph::shim
