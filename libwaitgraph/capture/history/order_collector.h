// Builds a process's OrderHistory from its threads' logs, within a budget of memory.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "interpose/abi/ledger.h"
#include "libwaitgraph/model/order_history.h"

namespace waitgraph {

// In 12 bytes, so that four entries of a table share a cache line.
class LockKey {
 public:
  LockKey(uint64_t address, uint32_t generation)
      : words_{static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32), generation} {}

  bool operator==(const LockKey& other) const {
    return std::memcmp(words_, other.words_, sizeof(words_)) == 0;
  }

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const LockKey& key) {
    return Hash::combine(std::move(hash), uint64_t{key.words_[2]} << 32 | key.words_[0]);
  }

 private:
  uint32_t words_[3];
};

class OrderCollector {
 public:
  // By the sites of an outer and an inner lock, a few of the pairs that were taken there.
  using NestedPairs = absl::flat_hash_map<std::pair<uint32_t, uint32_t>,
                                          std::vector<std::array<ledger::LogEntry, 2>>>;

  // From now on. Unlike the history, they are never thinned out.
  void KeepNestedPairs() { nested_pairs_.emplace(); }
  const std::optional<NestedPairs>& nested_pairs() const { return nested_pairs_; }

  // The entries of one slot, in order. They are untrusted.
  void Consume(Address slot, std::span<const ledger::LogEntry> entries);

  // Call once every slot has had a turn. Forgets what cannot matter and, past `budget` bytes, more.
  void EndRound(size_t budget);

  // Spells out the first acquisition of each lock from a batch that was later held over another.
  // Call before a search.
  void ExpandBatches();

  // The lock was released by a thread that had not taken it.
  void Distrust(const ledger::Object& lock);
  void DistrustKinds(uint64_t kinds);

  const OrderHistory& history() const { return history_; }
  size_t BytesUsed() const;
  // Whether the budget has cost orders that could have mattered.
  bool HasLostOrders() const;

  // Of a thread that has exited. Only the serial is set if it is not known.
  ledger::ThreadName NameOf(uint32_t serial) const;

 private:
  using Nesting = OrderHistory::Nesting;
  static constexpr uint32_t kUnknown = UINT32_MAX - 1;
  static constexpr size_t kSmallTable = size_t{1} << 13;

  struct LockUse {
    uint32_t thread = 0;      // kUnknown once several have taken it.
    uint32_t round : 30 = 0;  // When it was last seen.
    uint32_t is_outer : 1 = 0;
    uint32_t has_lost_outers : 1 = 0;  // Which matters only if it becomes an outer one itself.
    uint32_t root =
        kUnknown;  // Its first nesting under no other, which needs no entry in `nesting_ids_`.
    uint32_t root_site = 0;
  };

  struct Held {
    ledger::LogEntry entry;
    uint32_t lock = kUnknown;
    uint32_t nesting = kUnknown;  // Of the locks up to this one, once that has been needed.
  };

  struct Thread {
    uint32_t serial = 0;
    uint32_t number = 0;
    uint32_t segment = kUnknown;
    std::vector<uint32_t> open_segments;  // They last until it starts or joins a thread.
    std::vector<Held> path;
  };

  void FindLocks(std::span<const ledger::LogEntry> entries, std::span<uint32_t> locks) const;
  void OnLock(Thread& thread, const ledger::LogEntry& entry, uint32_t lock);
  void AddNestedPairs(const Thread& thread);
  void OnThreadEntry(Thread& thread, const ledger::LogEntry& entry);
  void OnSequenceEntry(const Thread& thread, const ledger::SequenceEntry& entry);
  uint32_t SegmentFor(Thread& thread, bool is_open_ended);
  uint32_t NestingUpTo(Thread& thread, size_t depth);
  uint32_t AddLock(const Thread& thread, const ledger::LogEntry& entry);
  Nesting NestingFor(const Thread& thread, Held& held, uint32_t outer);
  bool IsFromAnothersBatch(const ledger::LogEntry& entry, uint32_t serial) const;
  uint32_t Intern(const Nesting& nesting);
  void Add(const OrderHistory::Acquisition& acquisition);

  std::vector<bool> FindDeadLocks() const;
  void Compact(bool drops_all_dead);
  void MakeRoom(size_t wanted);
  void DropOrdersOfInnermostLocks();
  size_t CountThreadRecords() const;
  void CompactThreads();

  OrderHistory history_;
  std::optional<NestedPairs> nested_pairs_;
  std::vector<LockUse> uses_;  // By lock.
  absl::flat_hash_map<LockKey, uint32_t> lock_ids_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> nesting_ids_;
  absl::flat_hash_map<Address, Thread> threads_;  // By slot.
  absl::flat_hash_map<uint32_t, ledger::ThreadName> names_;
  absl::flat_hash_map<uint32_t, uint32_t> gone_in_round_;  // By thread.
  std::array<uint32_t, 2> segments_before_round_{};        // The last one, and this one.
  size_t thread_records_after_compaction_ = 0;
  std::vector<OrderHistory::Acquisition> recent_;  // By hash, to drop most repeats at once.
  size_t misses_in_a_row_ = 0;                     // Of `recent_`.
  uint32_t round_ = 0;
  size_t locks_after_compaction_ = 0;
  size_t bytes_after_compaction_ = 0;
  bool has_lost_history_ = false;
  bool is_full_ = false;
};

}  // namespace waitgraph
