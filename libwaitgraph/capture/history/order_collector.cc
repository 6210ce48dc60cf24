#include "libwaitgraph/capture/history/order_collector.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "libwaitgraph/capture/recorded_kind.h"

namespace waitgraph {
namespace {

using ledger::LogType;

constexpr size_t kRecentBits = 15;
// The tables outgrow the processor's caches, so this many entries are looked up together.
constexpr size_t kLookAhead = 64;

LockKey KeyOf(const ledger::LogEntry& entry) { return {uint64_t{entry.address}, entry.generation}; }

// The key of the lock that stands for the first acquisition of one with this generation.
LockKey BatchKeyOf(uint32_t generation) {
  return {0, generation / ledger::kBatchSize * ledger::kBatchSize};
}

ledger::Kind KindOf(const ledger::LogEntry& entry) { return static_cast<ledger::Kind>(entry.kind); }

}  // namespace

void OrderCollector::Consume(Address slot, std::span<const ledger::LogEntry> entries) {
  Thread& thread = threads_[slot];
  std::array<uint32_t, kLookAhead> locks{};
  size_t found_from = 0;
  for (size_t i = 0; i < entries.size() && !is_full_; ++i) {
    if (i == 0 || i - found_from >= kLookAhead) {
      found_from = i;
      FindLocks(entries.subspan(i, std::min(kLookAhead, entries.size() - i)), locks);
    }
    const ledger::LogEntry entry = entries[i];
    const auto type = static_cast<LogType>(entry.type);
    if (type == LogType::kHolds || type == LogType::kAcquires || type == LogType::kKeepsAcquiring) {
      OnLock(thread, entry, locks[i - found_from]);
    } else if (type != LogType::kEnd) {
      OnThreadEntry(thread, entry);
    } else if (++i < entries.size()) {
      ledger::ThreadName& name =
          names_[thread.serial] = {thread.serial, static_cast<int32_t>(entry.generation)};
      std::memcpy(name.name, &entries[i], sizeof(name.name));
    }
  }
}

void OrderCollector::FindLocks(std::span<const ledger::LogEntry> entries,
                               std::span<uint32_t> locks) const {
  for (const ledger::LogEntry& entry : entries) lock_ids_.prefetch(KeyOf(entry));
  for (size_t i = 0; i < entries.size(); ++i) {
    const auto known = lock_ids_.find(KeyOf(entries[i]));
    locks[i] = known != lock_ids_.end() ? known->second : kUnknown;
    if (known != lock_ids_.end()) __builtin_prefetch(&uses_[known->second]);
  }
}

void OrderCollector::OnThreadEntry(Thread& thread, const ledger::LogEntry& entry) {
  const auto type = static_cast<LogType>(entry.type);
  if (type == LogType::kBegin) thread = {.serial = entry.generation};
  if (type == LogType::kGone) gone_in_round_[entry.generation] = round_;
  if (type == LogType::kPooled) history_.pooled_threads.push_back(entry.generation);
  OnSequenceEntry(thread, std::bit_cast<ledger::SequenceEntry>(entry));
  if (type == LogType::kCreated || type == LogType::kJoined) {
    for (const uint32_t open : std::exchange(thread.open_segments, {}))
      history_.segments[open].last = thread.number;
  }
  if (!ledger::EndsSegment(type)) return;
  ++thread.number;
  thread.segment = kUnknown;
}

void OrderCollector::OnSequenceEntry(const Thread& thread, const ledger::SequenceEntry& entry) {
  const uint32_t next = thread.number + 1;
  switch (static_cast<LogType>(entry.type)) {
    case LogType::kCreated:
      return history_.sequences.push_back({thread.serial, next, entry.source, 0});
    case LogType::kJoined:
      return history_.sequences.push_back(
          {entry.source, OrderHistory::kWholeLife, thread.serial, next});
    case LogType::kAwaited:
      return history_.sequences.push_back(
          {entry.source, entry.segments, thread.serial, next, entry.channel, entry.turn, true});
    case LogType::kRival:
      return history_.rivals.push_back({entry.channel, entry.turn, thread.serial, thread.number,
                                        entry.turn == ledger::kUsedAsLock});
    case LogType::kInitialised:
      return history_.initialisers.push_back(
          {entry.source, {thread.serial, entry.segments, thread.number}});
    default:
      return;
  }
}

uint32_t OrderCollector::SegmentFor(Thread& thread, bool is_open_ended) {
  const auto next = static_cast<uint32_t>(history_.segments.size());
  if (!is_open_ended) {
    if (thread.segment != kUnknown) return thread.segment;
    history_.segments.push_back({thread.serial, thread.number});
    return thread.segment = next;
  }
  if (thread.open_segments.empty() ||
      history_.segments[thread.open_segments.back()].number != thread.number) {
    history_.segments.push_back({thread.serial, thread.number, OrderHistory::kStillOpen});
    thread.open_segments.push_back(next);
  }
  return thread.open_segments.back();
}

void OrderCollector::OnLock(Thread& thread, const ledger::LogEntry& entry, uint32_t lock) {
  const size_t depth = entry.depth;
  if (depth > thread.path.size()) return;
  thread.path.resize(depth);
  thread.path.push_back({entry, lock});
  // A call to a dispatch queue is judged as one to an executor. The queue still guards its work.
  const auto type = static_cast<LogType>(entry.type);
  if (type == LogType::kHolds || KindOf(entry) == ledger::Kind::kDispatchQueue) return;

  const bool is_on_writers_lock = (entry.mode & ledger::kPrefersWriters) != 0;
  const bool is_shared = (entry.mode & ledger::kShared) != 0;
  const bool is_relock =
      std::any_of(thread.path.begin(), thread.path.end() - 1,
                  [&](const Held& held) { return held.entry.address == entry.address; });
  if (is_relock && !(is_on_writers_lock && is_shared)) return;
  if (nested_pairs_ && !is_relock && (entry.mode & ledger::kGivesUp) == 0) AddNestedPairs(thread);
  const uint32_t outer = NestingUpTo(thread, depth);
  if (outer == OrderHistory::kNoNesting && !is_on_writers_lock) return;
  Add({NestingFor(thread, thread.path.back(), outer),
       SegmentFor(thread, type == LogType::kKeepsAcquiring)});
}

void OrderCollector::AddNestedPairs(const Thread& thread) {
  // One line may be passed several globals, each of which is a class.
  constexpr size_t kPairsForSites = 32;
  const ledger::LogEntry& inner = thread.path.back().entry;
  // A batch has no name, and the first lock of its kind was logged by itself.
  if (RunsOnce(KindOf(inner)) || inner.address == 0) return;
  for (const Held& held : std::span(thread.path).first(thread.path.size() - 1)) {
    const ledger::LogEntry& outer = held.entry;
    if (RunsOnce(KindOf(outer))) continue;
    auto& pairs = (*nested_pairs_)[{uint32_t{outer.site}, uint32_t{inner.site}}];
    const auto is_same = [&](const auto& pair) {
      return pair[0].address == outer.address && pair[1].address == inner.address;
    };
    if (pairs.size() < kPairsForSites && std::ranges::none_of(pairs, is_same))
      pairs.push_back({outer, inner});
  }
}

uint32_t OrderCollector::NestingUpTo(Thread& thread, size_t depth) {
  size_t known = depth;
  while (known > 0 && thread.path[known - 1].nesting == kUnknown) --known;
  uint32_t nesting = known > 0 ? thread.path[known - 1].nesting : OrderHistory::kNoNesting;
  for (Held& held : std::span(thread.path).subspan(known, depth - known)) {
    if (!RunsOnce(KindOf(held.entry))) nesting = Intern(NestingFor(thread, held, nesting));
    held.nesting = nesting;
  }
  return nesting;
}

uint32_t OrderCollector::AddLock(const Thread& thread, const ledger::LogEntry& entry) {
  const auto [known, is_new] =
      lock_ids_.try_emplace(KeyOf(entry), static_cast<uint32_t>(history_.locks.size()));
  if (is_new) {
    history_.locks.push_back({Address{entry.address}, entry.generation,
                              KindFromLedger(KindOf(entry)).value_or(ResourceKind::kCustomLock),
                              (entry.mode & ledger::kPrefersWriters) != 0});
    uses_.push_back({IsFromAnothersBatch(entry, thread.serial) ? kUnknown : thread.serial});
  }
  return known->second;
}

OrderHistory::Nesting OrderCollector::NestingFor(const Thread& thread, Held& held, uint32_t outer) {
  const ledger::LogEntry& entry = held.entry;
  if (held.lock == kUnknown) held.lock = AddLock(thread, entry);
  LockUse& use = uses_[held.lock];
  if (use.thread != thread.serial) use.thread = kUnknown;
  use.round = round_ & (INT32_MAX >> 1);
  return {.outer = outer,
          .lock = held.lock,
          .site = entry.site,
          .is_shared = (entry.mode & ledger::kShared) != 0,
          .gives_up = (entry.mode & ledger::kGivesUp) != 0};
}

bool OrderCollector::IsFromAnothersBatch(const ledger::LogEntry& entry, uint32_t serial) const {
  if (entry.generation < ledger::kFirstBatchGeneration || entry.address == 0) return false;
  const auto batch = lock_ids_.find(BatchKeyOf(entry.generation));
  return batch == lock_ids_.end() || uses_[batch->second].thread != serial;
}

void OrderCollector::ExpandBatches() {
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> members;
  std::vector<bool> has_members(uses_.size());
  for (uint32_t lock = 0; lock < uses_.size(); ++lock) {
    const uint32_t generation = history_.locks[lock].generation;
    if (generation < ledger::kFirstBatchGeneration || uses_[lock].is_outer == 0) continue;
    const auto batch = lock_ids_.find(BatchKeyOf(generation));
    if (batch == lock_ids_.end()) continue;
    members[batch->second].push_back(lock);
    has_members[batch->second] = true;
  }
  for (size_t i = members.empty() ? 0 : history_.acquisitions.size(); i-- > 0;) {
    OrderHistory::Acquisition first = history_.acquisitions[i];
    if (!has_members[first.nesting.lock]) continue;
    for (const uint32_t lock : members[first.nesting.lock]) {
      first.nesting.lock = lock;
      history_.acquisitions.push_back(first);
    }
  }
}

uint32_t OrderCollector::Intern(const Nesting& nesting) {
  LockUse& use = uses_[nesting.lock];
  const bool is_outermost = nesting.outer == OrderHistory::kNoNesting;
  if (is_outermost && use.root != kUnknown && use.root_site == nesting.SiteAndMode())
    return use.root;
  const auto next = static_cast<uint32_t>(history_.nestings.size());
  if (is_outermost && use.root == kUnknown) {
    use.root_site = nesting.SiteAndMode();
    use.is_outer = 1;
    history_.nestings.push_back(nesting);
    return use.root = next;
  }
  const auto [known, is_new] = nesting_ids_.try_emplace(
      std::tuple(nesting.outer, nesting.lock, nesting.SiteAndMode()), next);
  if (is_new) {
    history_.nestings.push_back(nesting);
    use.is_outer = 1;
  }
  return known->second;
}

void OrderCollector::Add(const OrderHistory::Acquisition& acquisition) {
  // What takes the newest lock is seldom a repeat.
  if (history_.acquisitions.size() >= kSmallTable &&
      acquisition.nesting.lock + 1 != history_.locks.size()) {
    if (recent_.empty()) recent_.resize(size_t{1} << kRecentBits, {.segment = kUnknown});
    const Nesting& nesting = acquisition.nesting;
    const uint64_t key =
        (uint64_t{nesting.outer} << 32 | nesting.lock) + (uint64_t{acquisition.segment} << 20);
    const size_t cell = key * 0x9e3779b97f4a7c15 >> (64 - kRecentBits);
    // While nothing recurs, a corner of the table is enough to notice when something does.
    if (++misses_in_a_row_ < recent_.size() || cell < recent_.size() / 32) {
      if (std::exchange(recent_[cell], acquisition) == acquisition) {
        misses_in_a_row_ = 0;
        return;
      }
    }
  }
  history_.acquisitions.push_back(acquisition);
}

void OrderCollector::Distrust(const ledger::Object& lock) {
  const auto known = lock_ids_.find(LockKey(lock.address, lock.generation));
  if (known != lock_ids_.end()) history_.locks[known->second].has_known_owner = false;
}

void OrderCollector::DistrustKinds(uint64_t kinds) {
  for (auto& lock : history_.locks)
    lock.has_known_owner &= (kinds & ledger::BitOfKind(lock.kind)) == 0;
}

bool OrderCollector::HasLostOrders() const {
  return has_lost_history_ || std::ranges::any_of(uses_, [](const LockUse& use) {
           return use.has_lost_outers != 0 && use.is_outer != 0;
         });
}

ledger::ThreadName OrderCollector::NameOf(uint32_t serial) const {
  const auto known = names_.find(serial);
  return known != names_.end() ? known->second : ledger::ThreadName{serial};
}

}  // namespace waitgraph
