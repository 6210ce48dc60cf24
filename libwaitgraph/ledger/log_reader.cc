#include "libwaitgraph/ledger/log_reader.h"

#include <sys/mman.h>

#include <atomic>

#include "libwaitgraph/ledger/versions.h"

namespace waitgraph {

size_t LogReader::Drain(const ChunkMemory& memory, std::span<const SlotGlance> slots, size_t limit,
                        Consumer consume) {
  using ledger::LogBlock;
  using ledger::LogEntry;
  size_t total = 0;
  for (const SlotGlance& slot : slots) {
    if (slot.first_log_block == Address{}) continue;
    Cursor& cursor = cursors_.try_emplace(slot.slot, Cursor{slot.first_log_block}).first->second;
    // Every slot gets at least one block's turn.
    for (bool is_first = true; is_first || total < limit; is_first = false) {
      const std::span<std::byte> bytes = memory.BytesFrom(cursor.block);
      if (bytes.size() < sizeof(LogBlock) || Raw(cursor.block) % alignof(LogBlock) != 0) break;
      auto& block = *reinterpret_cast<LogBlock*>(bytes.data());
      // A block that we have handed back comes round again only if the list has been overwritten.
      if (std::atomic_ref(block.state).load() != LogBlock::kInUse) break;
      const Address next{std::atomic_ref(block.next).load(std::memory_order_acquire)};
      const auto count = static_cast<uint32_t>(
          std::min<size_t>(std::atomic_ref(block.count).load(std::memory_order_acquire),
                           (bytes.size() - sizeof(LogBlock)) / sizeof(LogEntry)));
      if (count > cursor.position) {
        const auto* entries = reinterpret_cast<const LogEntry*>(&block + 1);
        consume(slot.slot, UpgradeLog(memory.version(),
                                      {entries + cursor.position, entries + count}, upgraded_));
        total += count - cursor.position;
        cursor.position = count;
      }
      if (next == Address{}) break;
      std::atomic_ref(block.state).store(LogBlock::kConsumed);
      resident_[&block] = sizeof(LogBlock) + count * sizeof(LogEntry);
      cursor = {next};
    }
  }
  return total;
}

void LogReader::FreeConsumedBlocks() {
  for (const auto& [block, size] : std::exchange(resident_, {})) {
    const auto start = reinterpret_cast<uintptr_t>(block);
    const uintptr_t first = (start + sizeof(*block) + kPageSize - 1) / kPageSize * kPageSize;
    const uintptr_t last = (start + size) / kPageSize * kPageSize;
    auto expected = ledger::LogBlock::kConsumed;
    if (first >= last || !std::atomic_ref(block->state)
                              .compare_exchange_strong(expected, ledger::LogBlock::kBeingEmptied))
      continue;
    madvise(reinterpret_cast<void*>(first), last - first, MADV_REMOVE);
    std::atomic_ref(block->state).store(ledger::LogBlock::kConsumed);
  }
}

}  // namespace waitgraph
