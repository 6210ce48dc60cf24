// Consumes the logs of one ledger's threads, and hands their blocks back to the shim.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "libwaitgraph/ledger/chunks.h"
#include "libwaitgraph/ledger/ledger.h"

namespace waitgraph {

class LogReader {
 public:
  using Consumer = absl::FunctionRef<void(Address slot, std::span<const ledger::LogEntry> entries)>;

  // Passes on new entries, in order for each slot, and returns how many. Stops soon after `limit`.
  size_t Drain(const ChunkMemory& memory, std::span<const SlotGlance> slots, size_t limit,
               Consumer consume);

  // Gives the memory of a burst back to the system.
  void FreeConsumedBlocks();

 private:
  struct Cursor {
    Address block{};
    uint32_t position = 0;
  };

  std::vector<ledger::LogEntry> upgraded_;
  absl::flat_hash_map<Address, Cursor> cursors_;
  absl::flat_hash_map<ledger::LogBlock*, size_t> resident_;  // Consumed blocks, with their sizes.
};

}  // namespace waitgraph
