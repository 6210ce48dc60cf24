#include "interpose/core/order_log.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"
#include "interpose/core/holds.h"
#include "interpose/core/hooks.h"
#include "interpose/core/monitor_link.h"
#include "interpose/core/seen_chains.h"
#include "interpose/core/stamp.h"

namespace waitgraph::shim {
namespace {

using ledger::Hold;
using ledger::LogBlock;
using ledger::LogEntry;
using ledger::LogType;

constexpr uint32_t kFirstBlockEntries = 62;
constexpr uint32_t kLargestBlockEntries = 4'094;

// How often a chain is noted again after a signal. Any further repeats come out of what the thread
// has for all of its chains.
constexpr uint16_t kFreeRepeats = 4;
constexpr uint16_t kRepeatsPerThread = 2048;
constexpr uint16_t kLoneChainsPerThread = 256;
// News would go round for ever between threads that signal each other.
constexpr uint32_t kMaxHops = 24;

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

bool AppendEntry(ThreadSlot& slot, LogEntry value) {
  LogEntry* entry = Reserve(slot, 1);
  if (entry == nullptr) return false;
  *entry = value;
  Commit(slot, 1);
  return true;
}

WG_NOINLINE bool BeginLogSlowly(ThreadState& thread) {
  thread.has_begun_log =
      HasMonitor() &&
      AppendEntry(*thread.slot,
                  ledger::ThreadEntry(LogType::kBegin, thread.slot->shared.thread.serial));
  return thread.has_begun_log;
}

WG_INLINE bool BeginLog(ThreadState& thread) {
  return thread.has_begun_log || BeginLogSlowly(thread);
}

void LogSequence(ThreadState& thread, LogEntry entry) {
  if (ledger::EndsSegment(static_cast<LogType>(entry.type))) {
    ++thread.log.segment;
    thread.log.has_orders = false;
  }
  const bool is_logged = BeginLog(thread) && AppendEntry(*thread.slot, entry);
  if (!is_logged && HasMonitor()) Store(has_lost_sequence, true);
}

void AddNews(LogState& log, uint32_t hops) {
  if (!log.has_news || hops < log.news_hops) log.news_hops = static_cast<uint8_t>(hops);
  log.has_news = true;
}

void RenewChains(ThreadState& thread) {
  if (!thread.log.has_new_chains) return;
  thread.log.has_new_chains = false;
  thread.chain_seed = Mix(thread.chain_seed, thread.log.segment);
}

enum class Repeat { kExact, kLast, kCovered };

WG_INLINE Repeat CountRepeat(ThreadState& thread, uint64_t chain) {
  constexpr uint16_t kCountMask = 7;
  static_assert(kFreeRepeats < kCountMask);
  uint16_t& cell = thread.slot->repeats[CellOfChain(chain)];
  const uint64_t era = uint64_t{thread.slot->shared.thread.serial} << 32 | thread.log.era;
  const auto tag = static_cast<uint16_t>(Mix(chain, era) >> 48 & ~uint64_t{kCountMask});
  const int count = cell ^ tag;
  if (count > kCountMask) {
    cell = tag;
  } else if (count == kCountMask) {
    return Repeat::kCovered;
  } else if (count < kFreeRepeats) {
    ++cell;
  } else if (thread.log.repeats < kRepeatsPerThread) {
    ++thread.log.repeats;
  } else {
    cell |= kCountMask;
    return Repeat::kLast;
  }
  return Repeat::kExact;
}

// Logs the newest hold as an acquisition of `lock`.
bool LogAcquisition(const Recording& recording, const ledger::Object& lock, LogType type) {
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
  *entry = ledger::LockEntry(type, lock, depth, SaveOrderSite(recording, newest.site));
  if (lock.address != 0) newest.lock.scratch |= kInLog;
  Commit(*thread.slot, count);
  thread.slot->has_unnamed_log = true;
  ++thread.log.orders;
  thread.log.has_orders = thread.log.has_new_chains = true;
  AddNews(thread.log, 0);
  return true;
}

WG_NOINLINE bool StartBatch(const Recording& recording, Batch& batch) {
  // It goes on counting in a forked child, whose mutexes have the parent's generations.
  static uint64_t next_generation = ledger::kFirstBatchGeneration;
  const uint64_t first = Add(next_generation, ledger::kBatchSize);
  if (first + ledger::kBatchSize > UINT32_MAX) return false;
  ledger::Object stand_in = NewestLock(recording);
  stand_in.address = 0;
  stand_in.generation = static_cast<uint32_t>(first);
  if (!LogAcquisition(recording, stand_in, LogType::kAcquires)) return false;
  batch.next = stand_in.generation;
  batch.end = batch.next + ledger::kBatchSize;
  return true;
}

WG_INLINE void LogChain(const Recording& recording) {
  ThreadState& thread = recording.thread();
  Hold& newest = thread.top[-1];
  if (!MarkChainSeen(recording, newest.chain) || RunsOnce(newest.lock.kind)) return;
  const auto depth = static_cast<size_t>(&newest - thread.holds);
  // Every packaged_task runs inside pthread_once, which orders nothing.
  const bool is_alone = depth == 0 || (depth == 1 && RunsOnce(thread.holds->lock.kind));
  // A queued writer can block readers even if it holds nothing.
  const bool blocks_readers =
      (newest.lock.mode & (ledger::kPrefersWriters | ledger::kShared)) == ledger::kPrefersWriters;
  LogState& log = thread.log;
  if (is_alone && !blocks_readers) {
    // It is not logged, and only a thread that joins this one asks when it was last taken.
    log.is_open_ended =
        thread.slot->start_routine == nullptr || log.lone_chains == kLoneChainsPerThread;
    hooks::OnNewChain(recording, newest);
    if (log.is_open_ended) return;
    ++log.lone_chains;
    log.has_new_chains = true;
    return AddNews(log, 0);
  }
  const Repeat repeat = CountRepeat(thread, newest.chain);
  log.is_open_ended = repeat != Repeat::kExact;
  hooks::OnNewChain(recording, newest);
  if (repeat == Repeat::kCovered || Load(has_lost_sequence)) return;
  LogAcquisition(recording, newest.lock,
                 log.is_open_ended ? LogType::kKeepsAcquiring : LogType::kAcquires);
}

// Returns the generation that the newest lock must now get instead of its own, or 0.
WG_INLINE uint32_t TakeFromBatch(const Recording& recording) {
  ThreadState& thread = recording.thread();
  const Hold& newest = thread.top[-1];
  if (&newest == thread.holds || Load(has_lost_sequence)) return 0;
  const uint64_t context = Mix(thread.top[-2].chain + thread.chain_seed + newest.lock.mode,
                               HashSite(recording, newest.site));
  Batch& batch = thread.slot->batches[(context >> 32) % kBatches];
  // A context gets a batch when it comes up for the second time.
  if (batch.context != context) [[unlikely]] {
    batch = {context, 0, 0};
    return 0;
  }
  return batch.next != batch.end || StartBatch(recording, batch) ? batch.next++ : 0;
}

}  // namespace

WG_NOINLINE void LogChainIfNew(const Recording& recording) { LogChain(recording); }

int RecordChainIfNew() {
  if (const Recording recording; recording) LogChain(recording);
  return 0;
}

int RecordFirstAcquisition(uint64_t& stamp) {
  const Recording recording;
  if (!recording) return 0;
  ThreadState& thread = recording.thread();
  Hold& newest = thread.top[-1];
  const uint32_t generation = TakeFromBatch(recording);
  if (generation == 0) {
    LogChainIfNew(recording);
    return 0;
  }
  stamp = WithGeneration(stamp, generation);
  newest.lock.generation = generation;
  newest.chain = ChainOf(thread.top[-2].chain, newest.lock);
  PutChainAtHand(thread, newest.chain);
  thread.log.is_open_ended = false;
  hooks::OnNewChain(recording, newest);
  return 0;
}

void LogOtherThread(const Recording& recording, LogType type, uint32_t other_serial) {
  ThreadState& thread = recording.thread();
  thread.chain_seed = Mix(thread.chain_seed, other_serial);
  LogSequence(thread, ledger::ThreadEntry(type, other_serial));
  thread.log.era = thread.log.segment;
  if (type == LogType::kJoined) AddNews(thread.log, 0);
}

Progress PublishProgress(const Recording& recording) {
  ThreadState& thread = recording.thread();
  LogState& log = thread.log;
  if (log.has_news) {
    LogSequence(thread, ledger::AsLogEntry(LogType::kCut, {}));
    RenewChains(thread);
    log.has_news = false;
    log.published = log.segment;
    log.published_hops = log.news_hops;
  }
  return {thread.slot->shared.thread.serial, log.published, log.published_hops};
}

void LogAwaited(const Recording& recording, const Progress& progress, uint32_t channel,
                uint32_t turn) {
  LogSequence(recording.thread(),
              ledger::AsLogEntry(LogType::kAwaited, {channel, progress.segments, progress.source,
                                                     turn & ledger::kUsedAsLock}));
  if (progress.hops < kMaxHops) AddNews(recording.thread().log, progress.hops + 1);
}

void LogRival(const Recording& recording, uint32_t channel, uint32_t turn) {
  LogSequence(recording.thread(),
              ledger::AsLogEntry(LogType::kRival,
                                 {.channel = channel, .turn = turn & ledger::kUsedAsLock}));
}

void LogPooled(const Recording& recording, uint32_t serial) {
  if (HasMonitor()) AppendEntry(recording.slot(), ledger::ThreadEntry(LogType::kPooled, serial));
}

uint32_t BeginInitialiser(const Recording& recording) {
  ThreadState& thread = recording.thread();
  if (thread.log.has_orders) LogSequence(thread, ledger::AsLogEntry(LogType::kCut, {}));
  return thread.log.segment;
}

void LogInitialised(const Recording& recording, uint32_t initialiser, uint32_t first_segment) {
  LogSequence(recording.thread(),
              ledger::AsLogEntry(LogType::kInitialised,
                                 {.segments = first_segment, .source = initialiser}));
  RenewChains(recording.thread());
}

void LogThreadGone(ThreadSlot& slot) {
  if (HasMonitor())
    AppendEntry(slot, ledger::ThreadEntry(LogType::kGone, slot.shared.thread.serial));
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
