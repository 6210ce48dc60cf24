#include "interpose/recorder/order_log.h"

#include <algorithm>

#include "interpose/recorder/arena.h"
#include "interpose/recorder/depot.h"
#include "interpose/recorder/holds.h"
#include "interpose/recorder/monitor_link.h"
#include "interpose/recorder/stamp.h"

namespace waitgraph::shim {
namespace {

using ledger::Hold;
using ledger::LogBlock;
using ledger::LogEntry;
using ledger::LogType;

constexpr uint32_t kFirstBlockEvents = 62;
constexpr uint32_t kLargestBlockEvents = 4'094;
constexpr size_t kSliceSize = 2048;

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
      std::max(needed, std::clamp(2 * previous + 2, kFirstBlockEvents, kLargestBlockEvents));
  auto* block = NewRecord<LogBlock>(Purpose::kHistory, capacity * sizeof(LogEntry));
  if (block != nullptr) block->capacity = capacity;
  return block;
}

// Room for `count` events in a row, or null. They count once Commit is called.
LogEntry* Reserve(ThreadSlot& slot, uint32_t count) {
  LogBlock* block = slot.log_block;
  if (block == nullptr || block->count + count > block->capacity) [[unlikely]] {
    block = NextBlock(slot, count);
    if (block == nullptr) return nullptr;
    if (slot.log_block == nullptr) {
      slot.oldest_log_block = block;
      Store(slot.shared.first_log_block, AsWord(block));
    } else {
      Store(slot.log_block->next, AsWord(block));
    }
    slot.log_block = block;
  }
  return reinterpret_cast<LogEntry*>(block + 1) + block->count;
}

void Commit(ThreadSlot& slot, uint32_t count) {
  Store(slot.log_block->count, slot.log_block->count + count);
}

LogEntry ThreadEvent(LogType type, uint32_t number) {
  LogEntry event{};
  event.type = AsWord(type) & 7;
  event.generation = number;
  return event;
}

bool Append(ThreadSlot& slot, LogType type, uint32_t number) {
  LogEntry* event = Reserve(slot, 1);
  if (event == nullptr) return false;
  *event = ThreadEvent(type, number);
  Commit(slot, 1);
  return true;
}

bool BeginLog(ThreadState& thread) {
  if (thread.has_begun_log) [[likely]]
    return true;
  thread.has_begun_log =
      HasMonitor() && Append(*thread.slot, LogType::kBegin, OwnSlot().thread.serial);
  return thread.has_begun_log;
}

WG_INLINE LogEntry LockEvent(LogType type, const ledger::Object& lock, size_t depth,
                             uint32_t site) {
  return {.address = lock.address & 0xffff'ffff'ffff,
          .depth = depth & ledger::kMaxLogDepth,
          .type = AsWord(type) & 7,
          .generation = lock.generation,
          .site = site & 0xff'ffff,
          .kind = static_cast<uint32_t>(lock.kind) & 0xf,
          .mode = lock.mode & 0xfU};
}

size_t TakenCell(const ledger::Object& lock) { return (Mix(0, lock.address) >> 32) % kTakenLocks; }

void RememberTaken(ThreadSlot& slot, const Hold& hold) {
  if (slot.start_routine == nullptr || (hold.lock.mode & ledger::kGivesUp) != 0) return;
  slot.has_taken_locks = true;
  slot.taken[TakenCell(hold.lock)] = {hold.lock, hold.site, false};
}

// Logs the newest hold as an acquisition of `lock`.
bool LogAcquisition(ThreadState& thread, const ledger::Object& lock) {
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
  LogEntry* event = Reserve(*thread.slot, count);
  if (event == nullptr) return false;
  for (size_t i = first; i < depth; ++i) {
    Hold& outer = thread.holds[i];
    *event++ = LockEvent(LogType::kHolds, outer.lock, i, SaveFinishedSite(outer.site));
    outer.lock.scratch |= kInLog;
  }
  const uint32_t site = SaveSite(HashSite(newest.site), newest.site, kSliceSize);
  *event = LockEvent(LogType::kAcquires, lock, depth, site);
  if (lock.address != 0) newest.lock.scratch |= kInLog;
  Commit(*thread.slot, count);
  thread.has_logged_locks = true;
  return true;
}

bool StartBatch(ThreadState& thread, Batch& batch) {
  // It goes on counting in a forked child, whose mutexes have the parent's generations.
  static uint64_t next_generation = ledger::kFirstBatchGeneration;
  const uint64_t first = Add(next_generation, ledger::kBatchSize);
  if (first + ledger::kBatchSize > UINT32_MAX) return false;
  ledger::Object stand_in = thread.top[-1].lock;
  stand_in.address = 0;
  stand_in.generation = static_cast<uint32_t>(first);
  if (!LogAcquisition(thread, stand_in)) return false;
  batch.next = stand_in.generation;
  batch.end = batch.next + ledger::kBatchSize;
  return true;
}

}  // namespace

void LogNewChain() {
  ThreadState& thread = thread_state;
  Hold& newest = thread.top[-1];
  if (RunsOnce(newest.lock.kind)) return;
  RememberTaken(*thread.slot, newest);
  const auto depth = static_cast<size_t>(&newest - thread.holds);
  // Every packaged_task runs inside pthread_once, which orders nothing.
  const bool is_alone = depth == 0 || (depth == 1 && RunsOnce(thread.holds->lock.kind));
  // A queued writer can block readers even if it holds nothing.
  const bool blocks_readers =
      (newest.lock.mode & (ledger::kPrefersWriters | ledger::kShared)) == ledger::kPrefersWriters;
  if ((is_alone && !blocks_readers) || Load(has_lost_sequence)) return;
  LogAcquisition(thread, newest.lock);
}

uint32_t LogFirstAcquisition() {
  ThreadState& thread = thread_state;
  Hold& newest = thread.top[-1];
  if (&newest == thread.holds || Load(has_lost_sequence)) {
    LogNewChain();
    return 0;
  }
  const uint64_t context =
      Mix(thread.top[-2].chain + thread.chain_seed + newest.lock.mode, HashSite(newest.site));
  Batch& batch = thread.slot->batches[(context >> 32) % kBatches];
  // A context gets a batch when it comes up for the second time.
  const bool is_known = batch.context == context;
  if (!is_known) batch = {context, 0, 0};
  if (!is_known || (batch.next == batch.end && !StartBatch(thread, batch))) {
    LogNewChain();
    return 0;
  }
  newest.lock.generation = batch.next++;
  newest.chain = ChainOf(thread.top[-2].chain, newest.lock);
  MarkChainSeen(thread, newest.chain);
  RememberTaken(*thread.slot, newest);
  return newest.lock.generation;
}

int RecordNewChain() {
  if (const Recording recording; recording) LogNewChain();
  return 0;
}

void LogThreadEvent(LogType type, uint32_t other_serial) {
  ThreadState& thread = thread_state;
  thread.chain_seed = Mix(thread.chain_seed, other_serial);
  const bool is_logged = BeginLog(thread) && Append(*thread.slot, type, other_serial);
  if (!is_logged && HasMonitor()) Store(has_lost_sequence, true);
}

void LogThreadEnd() {
  ThreadState& thread = thread_state;
  LogEntry* events = thread.has_logged_locks ? Reserve(*thread.slot, 2) : nullptr;
  if (events == nullptr) return;
  const ledger::ThreadName& own = OwnSlot().thread;
  events[0] = ThreadEvent(LogType::kEnd, static_cast<uint32_t>(own.tid));
  static_assert(sizeof(own.name) == sizeof(LogEntry));
  __builtin_memcpy(&events[1], own.name, sizeof(own.name));
  Commit(*thread.slot, 2);
}

void NoteSignalUnderLock() {
  const ThreadState& thread = thread_state;
  if (!thread.slot->has_taken_locks) return;
  const ledger::Object& lock = (thread.top != thread.holds ? thread.top - 1 : thread.top)->lock;
  TakenLock& taken = thread.slot->taken[TakenCell(lock)];
  if (IsSameObject(taken.lock, lock)) taken.has_signalled = true;
}

void NoteRetaken(const ledger::Object& lock) {
  TakenLock& taken = thread_state.slot->taken[TakenCell(lock)];
  if (thread_state.slot->has_taken_locks && IsSameObject(taken.lock, lock))
    taken.has_signalled = false;
}

bool SignalledLastUnder(const ThreadSlot& slot, const ledger::Object& lock) {
  const TakenLock& taken = slot.taken[TakenCell(lock)];
  return IsSameObject(taken.lock, lock) && taken.has_signalled;
}

const ledger::Site* FindTakenLock(const ThreadSlot& slot, const ledger::Object& lock) {
  const TakenLock& taken = slot.taken[TakenCell(lock)];
  const bool both_read = (taken.lock.mode & lock.mode & ledger::kShared) != 0;
  return IsSameObject(taken.lock, lock) && !both_read ? &taken.site : nullptr;
}

}  // namespace waitgraph::shim
