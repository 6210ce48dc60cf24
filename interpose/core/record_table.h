// A lock-free, insert-only map from a 64-bit hash to a ledger record.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/platform/atomics.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

template <typename Record, size_t kBits>
class RecordTable {
 public:
  // Empties the table. Call while the process has one recorded thread.
  void Reset() {
    if (cells_ != nullptr) Sys(SYS_munmap, cells_, kBytes);
    cells_ = nullptr;
  }

  WG_INLINE Record* Find(uint64_t hash) const {
    const Cell* cells = Load(cells_);
    if (cells == nullptr) return nullptr;
    for (size_t probe = 0; probe < kMaxProbes; ++probe) {
      const Cell& cell = cells[IndexOf(hash, probe)];
      const uint64_t key = Load(cell.key);
      if (key == (hash | 1)) return Load(cell.record);
      if (key == 0) break;
    }
    return nullptr;
  }

  // The record for `hash`, from `create` if it is new. Null if the table is full, or `create` gave
  // null. Threads that race may each get a record of their own.
  template <typename Create>
  Record* FindOrCreate(uint64_t hash, Create create) {
    Cell* cell = ClaimCell(hash);
    if (cell == nullptr) return nullptr;
    if (Record* known = Load(cell->record)) return known;
    Record* record = create();
    if (record != nullptr) Store(cell->record, record);
    return record;
  }

 private:
  struct Cell {
    uint64_t key;
    Record* record;
  };

  static constexpr size_t kBytes = sizeof(Cell) << kBits;
  static constexpr size_t kMaxProbes = 64;

  static size_t IndexOf(uint64_t hash, size_t probe) {
    return ((hash >> (64 - kBits)) + probe) % (size_t{1} << kBits);
  }

  Cell* ClaimCell(uint64_t hash) {
    if (Load(cells_) == nullptr) {
      auto* cells = static_cast<Cell*>(MapPrivate(kBytes));
      if (cells == nullptr) return nullptr;
      if (!CompareAndSwap(cells_, nullptr, cells)) Sys(SYS_munmap, cells, kBytes);
    }
    for (size_t probe = 0; probe < kMaxProbes; ++probe) {
      Cell& cell = cells_[IndexOf(hash, probe)];
      if (Load(cell.key) == 0) CompareAndSwap(cell.key, 0, hash | 1);
      if (Load(cell.key) == (hash | 1)) return &cell;
    }
    return nullptr;
  }

  Cell* cells_ = nullptr;
};

}  // namespace waitgraph::shim
