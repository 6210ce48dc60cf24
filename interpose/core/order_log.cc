#include "interpose/core/order_log.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"
#include "interpose/core/holds.h"
#include "interpose/core/hooks.h"
#include "interpose/core/monitor_link.h"
#include "interpose/core/stamp.h"

namespace waitgraph::shim {
namespace {

using ledger::Hold;
using ledger::LogBlock;
using ledger::LogEntry;
using ledger::LogType;

constexpr uint32_t kFirstBlockEntries = 62;
constexpr uint32_t kLargestBlockEntries = 4'094;
constexpr size_t kOrderSliceSize = 2048;

// Once a creation or join has gone unrecorded, later orders could be false alarms.
bool has_lost_sequence;

LogBlock* NextBlock(ThreadSlot& slot, uint32_t needed) {
  LogBlock* oldest = slot.oldest_log_block;
  const uint32_t previous = slot.log_block != nullptr ? slot.log_block->capacity : 0;
  while (oldest != slot.log_block &&
         CompareAndSwap(oldest->state, LogBlock::kConsumed, LogBlock::kInUse)) {
    LogBlock* block = oldest;
    slot.oldest_log_block = oldest = At<LogBlock>(block->next);
    if (block->capacity < needed) continue;
    block->next = 0;
    block->count = 0;
    return block;
  }
  const uint32_t capacity =
      std::max(needed, std::clamp(2 * previous + 2, kFirstBlockEntries, kLargestBlockEntries));
  auto* block = NewRecord<LogBlock>(Purpose::kHistory, capacity * sizeof(LogEntry));
  if (block != nullptr) block->capacity = capacity;
  return block;
}

// Returns null without room.
WG_NOINLINE LogBlock* StartBlock(ThreadSlot& slot, uint32_t needed) {
  LogBlock* block = NextBlock(slot, needed);
  if (block == nullptr) return nullptr;
  if (slot.log_block == nullptr) {
    slot.oldest_log_block = block;
    Store(slot.shared.first_log_block, AsWord(block));
  } else {
    Store(slot.log_block->next, AsWord(block));
  }
  return slot.log_block = block;
}

// Room for `count` entries in a row, or null. They count once Commit is called.
WG_INLINE LogEntry* Reserve(ThreadSlot& slot, uint32_t count) {
  LogBlock* block = slot.log_block;
  if (block == nullptr || block->count + count > block->capacity) [[unlikely]] {
    block = StartBlock(slot, count);
    if (block == nullptr) return nullptr;
  }
  return reinterpret_cast<LogEntry*>(block + 1) + block->count;
}

void Commit(ThreadSlot& slot, uint32_t count) {
  Store(slot.log_block->count, slot.log_block->count + count);
}

bool AppendEntry(ThreadSlot& slot, LogType type, uint32_t number) {
  LogEntry* entry = Reserve(slot, 1);
  if (entry == nullptr) return false;
  *entry = ledger::ThreadEntry(type, number);
  Commit(slot, 1);
  return true;
}

bool BeginLog(ThreadState& thread) {
  if (thread.has_begun_log) [[likely]]
    return true;
  thread.has_begun_log =
      HasMonitor() && AppendEntry(*thread.slot, LogType::kBegin, thread.slot->shared.thread.serial);
  return thread.has_begun_log;
}

// Logs the newest hold as an acquisition of `lock`.
bool LogAcquisition(const Recording& recording, const ledger::Object& lock) {
  ThreadState& thread = recording.thread();
  Hold& newest = thread.top[-1];
  const auto depth = static_cast<size_t>(&newest - thread.holds);
  if (!BeginLog(thread)) return false;
  if (depth > ledger::kMaxLogDepth) {
    CountDrop();
    return false;
  }

  size_t first = depth;
  while (first > 0 && (thread.holds[first - 1].lock.scratch & kInLog) == 0) --first;
  const auto count = static_cast<uint32_t>(depth - first + 1);
  LogEntry* entry = Reserve(*thread.slot, count);
  if (entry == nullptr) return false;
  for (size_t i = first; i < depth; ++i) {
    Hold& outer = thread.holds[i];
    *entry++ =
        ledger::LockEntry(LogType::kHolds, outer.lock, i, SaveFinishedSite(recording, outer.site));
    outer.lock.scratch |= kInLog;
  }
  const uint32_t site =
      SaveSite(recording, HashSite(recording, newest.site), newest.site, kOrderSliceSize);
  *entry = ledger::LockEntry(LogType::kAcquires, lock, depth, site);
  if (lock.address != 0) newest.lock.scratch |= kInLog;
  Commit(*thread.slot, count);
  thread.slot->has_unnamed_log = true;
  return true;
}

bool StartBatch(const Recording& recording, Batch& batch) {
  // It goes on counting in a forked child, whose mutexes have the parent's generations.
  static uint64_t next_generation = ledger::kFirstBatchGeneration;
  const uint64_t first = Add(next_generation, ledger::kBatchSize);
  if (first + ledger::kBatchSize > UINT32_MAX) return false;
  ledger::Object stand_in = NewestLock(recording);
  stand_in.address = 0;
  stand_in.generation = static_cast<uint32_t>(first);
  if (!LogAcquisition(recording, stand_in)) return false;
  batch.next = stand_in.generation;
  batch.end = batch.next + ledger::kBatchSize;
  return true;
}

WG_INLINE void LogChain(const Recording& recording) {
  ThreadState& thread = recording.thread();
  Hold& newest = thread.top[-1];
  if (RunsOnce(newest.lock.kind)) return;
  hooks::OnNewChain(recording, newest);
  const auto depth = static_cast<size_t>(&newest - thread.holds);
  // Every packaged_task runs inside pthread_once, which orders nothing.
  const bool is_alone = depth == 0 || (depth == 1 && RunsOnce(thread.holds->lock.kind));
  // A queued writer can block readers even if it holds nothing.
  const bool blocks_readers =
      (newest.lock.mode & (ledger::kPrefersWriters | ledger::kShared)) == ledger::kPrefersWriters;
  if ((is_alone && !blocks_readers) || Load(has_lost_sequence)) return;
  LogAcquisition(recording, newest.lock);
}

// Returns the generation that the newest lock must now get instead of its own, or 0.
uint32_t LogFirstAcquisition(const Recording& recording) {
  ThreadState& thread = recording.thread();
  Hold& newest = thread.top[-1];
  if (&newest == thread.holds || Load(has_lost_sequence)) {
    LogChain(recording);
    return 0;
  }
  const uint64_t context = Mix(thread.top[-2].chain + thread.chain_seed + newest.lock.mode,
                               HashSite(recording, newest.site));
  Batch& batch = thread.slot->batches[(context >> 32) % kBatches];
  // A context gets a batch when it comes up for the second time.
  const bool is_known = batch.context == context;
  if (!is_known) batch = {context, 0, 0};
  if (!is_known || (batch.next == batch.end && !StartBatch(recording, batch))) {
    LogChain(recording);
    return 0;
  }
  newest.lock.generation = batch.next++;
  newest.chain = ChainOf(thread.top[-2].chain, newest.lock);
  MarkChainSeen(thread, newest.chain);
  hooks::OnNewChain(recording, newest);
  return newest.lock.generation;
}

}  // namespace

void LogNewChain(const Recording& recording) { LogChain(recording); }

int RecordNewChain() {
  if (const Recording recording; recording) LogChain(recording);
  return 0;
}

int RecordFirstAcquisition(uint64_t& stamp) {
  const Recording recording;
  if (const uint32_t generation = recording ? LogFirstAcquisition(recording) : 0) {
    stamp = WithGeneration(stamp, generation);
  }
  return 0;
}

void LogOtherThread(const Recording& recording, LogType type, uint32_t other_serial) {
  ThreadState& thread = recording.thread();
  thread.chain_seed = Mix(thread.chain_seed, other_serial);
  const bool is_logged = BeginLog(thread) && AppendEntry(*thread.slot, type, other_serial);
  if (!is_logged && HasMonitor()) Store(has_lost_sequence, true);
}

void LogThreadEnd(ThreadSlot& slot) {
  LogEntry* entries = slot.has_unnamed_log ? Reserve(slot, 2) : nullptr;
  slot.has_unnamed_log = false;
  if (entries == nullptr) return;
  const ledger::ThreadName& own = slot.shared.thread;
  entries[0] = ledger::ThreadEntry(LogType::kEnd, static_cast<uint32_t>(own.tid));
  static_assert(sizeof(own.name) == sizeof(LogEntry));
  __builtin_memcpy(&entries[1], own.name, sizeof(own.name));
  Commit(slot, 2);
}

}  // namespace waitgraph::shim
