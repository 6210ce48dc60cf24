#include "libwaitgraph/monitor/log_reader.h"

#include <atomic>

namespace waitgraph {

size_t LogReader::Drain(const ChunkMemory& memory, std::span<const SlotGlance> slots, size_t limit,
                        Consumer consume) {
  using ledger::Event;
  using ledger::LogBlock;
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
      if (std::atomic_ref(block.consumed).load(std::memory_order_acquire) != 0) break;
      const Address next{std::atomic_ref(block.next).load(std::memory_order_acquire)};
      const auto count = static_cast<uint32_t>(
          std::min<size_t>(std::atomic_ref(block.count).load(std::memory_order_acquire),
                           (bytes.size() - sizeof(LogBlock)) / sizeof(Event)));
      if (count > cursor.position) {
        const auto* events = reinterpret_cast<const Event*>(&block + 1);
        consume(slot.slot, {events + cursor.position, events + count});
        total += count - cursor.position;
        cursor.position = count;
      }
      if (next == Address{}) break;
      std::atomic_ref(block.consumed).store(1, std::memory_order_release);
      cursor = {next};
    }
  }
  return total;
}

}  // namespace waitgraph
