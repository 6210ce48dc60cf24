// The shim's end of the stage.
#pragma once

#include <iterator>

#include "interpose/abi/stage.h"
#include "interpose/platform/atomics.h"

namespace waitgraph::shim {

// Null unless the run is steered. Forked children inherit it.
extern WG_HIDDEN stage::Stage* shared_stage;

void AttachStage();

// Has the monitor look at the stage.
void RingBell();

// Returns once the monitor has changed the word, or is gone.
void AwaitMonitor(const uint32_t& word, uint32_t value);

// Returns the new row's position, or kNoRow.
template <typename List>
uint32_t AddRow(List& list) {
  // A full list is not written again, or threads would contend for its count.
  if (Load(list.count) > std::size(list.rows)) return stage::kNoRow;
  const uint32_t row = Add(list.count, 1);
  return row < std::size(list.rows) ? row : stage::kNoRow;
}

// `fill` is called for a new row. Returns its position, or kNoRow.
template <typename Table, typename Fill>
uint32_t FindOrAddRow(Table& table, uint64_t key, Fill fill) {
  key |= 1;
  uint32_t own = stage::kNoRow;
  for (size_t cell = key >> 32;; ++cell) {
    uint32_t& entry = table.cells[cell % std::size(table.cells)];
    if (Load(entry) == 0) {
      if (own == stage::kNoRow) {
        own = AddRow(table);
        if (own == stage::kNoRow) return own;
        fill(table.rows[own]);
        Store(table.rows[own].key, key);
      }
      if (CompareAndSwap(entry, 0, own + 1)) return own;
    }
    if (const uint32_t row = Load(entry) - 1; table.rows[row].key == key) return row;
  }
}

}  // namespace waitgraph::shim
