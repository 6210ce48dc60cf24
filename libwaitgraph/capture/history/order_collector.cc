#include "libwaitgraph/capture/history/order_collector.h"

#include <algorithm>
#include <cstring>

#include "libwaitgraph/capture/recorded_kind.h"

namespace waitgraph {
namespace {

using ledger::LogType;

constexpr size_t kRecentBits = 15;
constexpr size_t kSmallTable = size_t{1} << 13;
// The tables outgrow the processor's caches, so lookups are started this many entries ahead.
constexpr size_t kLookAhead = 12;
constexpr size_t kSmallHistory = size_t{32} << 20;
// The search needs as much again for each.
constexpr size_t kBytesPerAcquisition = 2 * sizeof(OrderHistory::Acquisition);
constexpr size_t kLargestReserve = size_t{1} << 30;
// Another thread's log may still hold uses of a lock that this one's has replaced.
constexpr uint32_t kRoundsUntilDead = 2;

std::pair<uint64_t, uint32_t> KeyOf(const ledger::LogEntry& entry) {
  return {uint64_t{entry.address}, entry.generation};
}

// The key of the lock that stands for the first acquisition of one with this generation.
std::pair<uint64_t, uint32_t> BatchKeyOf(uint32_t generation) {
  return {0, generation / ledger::kBatchSize * ledger::kBatchSize};
}

ledger::Kind KindOf(const ledger::LogEntry& entry) { return static_cast<ledger::Kind>(entry.kind); }

}  // namespace

void OrderCollector::Consume(Address slot, std::span<const ledger::LogEntry> entries) {
  Thread& thread = threads_[slot];
  for (size_t i = 0; i < entries.size() && !is_full_; ++i) {
    if (i + kLookAhead < entries.size()) lock_ids_.prefetch(KeyOf(entries[i + kLookAhead]));
    const ledger::LogEntry entry = entries[i];
    const auto type = static_cast<LogType>(entry.type);
    if (type == LogType::kHolds || type == LogType::kAcquires) {
      OnLock(thread, entry);
    } else if (type != LogType::kEnd) {
      OnThreadEntry(thread, entry);
    } else if (++i < entries.size()) {
      ledger::ThreadName& name =
          names_[thread.serial] = {thread.serial, static_cast<int32_t>(entry.generation)};
      std::memcpy(name.name, &entries[i], sizeof(name.name));
    }
  }
}

void OrderCollector::OnThreadEntry(Thread& thread, const ledger::LogEntry& entry) {
  const auto type = static_cast<LogType>(entry.type);
  if (type == LogType::kBegin) thread = {.serial = entry.generation};
  if (type != LogType::kCreated && type != LogType::kJoined) return;
  history_.segment_ends.push_back(
      {thread.serial, thread.number++, entry.generation, type == LogType::kJoined});
  thread.segment = kUnknown;
}

void OrderCollector::OnLock(Thread& thread, const ledger::LogEntry& entry) {
  const size_t depth = entry.depth;
  if (depth > thread.path.size()) return;
  thread.path.resize(depth);
  thread.path.push_back({entry});
  // A call to a dispatch queue is judged as one to an executor. The queue still guards its work.
  if (static_cast<LogType>(entry.type) != LogType::kAcquires ||
      KindOf(entry) == ledger::Kind::kDispatchQueue)
    return;

  const bool is_on_writers_lock = (entry.mode & ledger::kPrefersWriters) != 0;
  const bool is_shared = (entry.mode & ledger::kShared) != 0;
  const bool is_relock =
      std::any_of(thread.path.begin(), thread.path.end() - 1,
                  [&](const Held& held) { return held.entry.address == entry.address; });
  if (is_relock && !(is_on_writers_lock && is_shared)) return;
  const uint32_t outer = NestingUpTo(thread, depth);
  if (outer == OrderHistory::kNoNesting && !is_on_writers_lock) return;
  if (thread.segment == kUnknown) {
    thread.segment = static_cast<uint32_t>(history_.segments.size());
    history_.segments.push_back({thread.serial, thread.number});
  }
  Add({NestingFor(thread, entry, outer), thread.segment});
}

uint32_t OrderCollector::NestingUpTo(Thread& thread, size_t depth) {
  size_t known = depth;
  while (known > 0 && thread.path[known - 1].nesting == kUnknown) --known;
  uint32_t nesting = known > 0 ? thread.path[known - 1].nesting : OrderHistory::kNoNesting;
  for (Held& held : std::span(thread.path).subspan(known, depth - known)) {
    if (!RunsOnce(KindOf(held.entry))) nesting = Intern(NestingFor(thread, held.entry, nesting));
    held.nesting = nesting;
  }
  return nesting;
}

OrderHistory::Nesting OrderCollector::NestingFor(const Thread& thread,
                                                 const ledger::LogEntry& entry, uint32_t outer) {
  const auto [known, is_new] =
      lock_ids_.try_emplace(KeyOf(entry), static_cast<uint32_t>(history_.locks.size()));
  if (is_new) {
    history_.locks.push_back({Address{entry.address}, entry.generation,
                              KindFromLedger(KindOf(entry)).value_or(ResourceKind::kCustomLock),
                              (entry.mode & ledger::kPrefersWriters) != 0});
    uses_.push_back({IsFromAnothersBatch(entry, thread.serial) ? kUnknown : thread.serial});
  }
  LockUse& use = uses_[known->second];
  if (use.thread != thread.serial) use.thread = kUnknown;
  use.round = round_ & INT32_MAX;
  return {.outer = outer,
          .lock = known->second,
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
  for (uint32_t lock = 0; lock < uses_.size(); ++lock) {
    const uint32_t generation = history_.locks[lock].generation;
    if (generation < ledger::kFirstBatchGeneration || uses_[lock].is_outer == 0) continue;
    const auto batch = lock_ids_.find(BatchKeyOf(generation));
    if (batch != lock_ids_.end()) members[batch->second].push_back(lock);
  }
  for (size_t i = members.empty() ? 0 : history_.acquisitions.size(); i-- > 0;) {
    OrderHistory::Acquisition first = history_.acquisitions[i];
    const auto batch = members.find(first.nesting.lock);
    if (batch == members.end()) continue;
    for (const uint32_t lock : batch->second) {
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
    OrderHistory::Acquisition& recent = recent_[key * 0x9e3779b97f4a7c15 >> (64 - kRecentBits)];
    if (std::exchange(recent, acquisition) == acquisition) return;
  }
  history_.acquisitions.push_back(acquisition);
}

void OrderCollector::Distrust(const ledger::Object& lock) {
  const auto known = lock_ids_.find(std::pair(lock.address, lock.generation));
  if (known != lock_ids_.end()) history_.locks[known->second].has_known_owner = false;
}

ledger::ThreadName OrderCollector::NameOf(uint32_t serial) const {
  const auto known = names_.find(serial);
  return known != names_.end() ? known->second : ledger::ThreadName{serial};
}

size_t OrderCollector::BytesUsed() const {
  const auto list = [](const auto& each) { return each.size() * sizeof(each.front()); };
  const auto table = [](const auto& each) { return each.capacity() * (sizeof(*each.begin()) + 1); };
  return list(history_.locks) + list(history_.nestings) + list(history_.segments) +
         history_.acquisitions.size() * kBytesPerAcquisition + list(history_.segment_ends) +
         list(uses_) + table(lock_ids_) + table(nesting_ids_) + table(names_);
}

void OrderCollector::EndRound(size_t budget) {
  ++round_;
  if (is_full_) return;
  // Growing by copying would briefly need twice the budget. Pages count only once they are used.
  if (history_.acquisitions.size() > kSmallHistory / sizeof(OrderHistory::Acquisition) / 8) {
    const size_t most = std::min(budget, kLargestReserve) / kBytesPerAcquisition;
    if (history_.acquisitions.capacity() < most) history_.acquisitions.reserve(most + most / 8);
  }
  const bool has_many_new_locks =
      history_.locks.size() > 2 * std::max(locks_after_compaction_, kSmallTable);
  const size_t used = BytesUsed();
  if (!has_many_new_locks &&
      used <= std::min(budget, 4 * std::max(bytes_after_compaction_, kSmallHistory)))
    return;
  Compact(false);
  // With less room than this, compacting would take all of the time.
  if (BytesUsed() > budget - budget / 8) {
    has_lost_history_ = true;
    Compact(true);
    is_full_ = BytesUsed() > budget - budget / 8;
  }
  locks_after_compaction_ = history_.locks.size();
  bytes_after_compaction_ = BytesUsed();
}

// A lock is dead once another has been seen at its address.
std::vector<bool> OrderCollector::FindDeadLocks() const {
  absl::flat_hash_map<Address, uint32_t> latest;
  for (uint32_t lock = 0; lock < uses_.size(); ++lock) {
    uint32_t& known = latest.try_emplace(history_.locks[lock].address, lock).first->second;
    if (uses_[lock].round >= uses_[known].round) known = lock;
  }
  std::vector<bool> is_dead(uses_.size());
  for (uint32_t lock = 0; lock < uses_.size(); ++lock) {
    is_dead[lock] = history_.locks[lock].address != Address{} &&
                    latest[history_.locks[lock].address] != lock &&
                    uint32_t{uses_[lock].round} + kRoundsUntilDead <= round_;
  }
  return is_dead;
}

// A dead lock that one thread used, or that nothing was taken under, is on no cycle and guards
// none, so it is cut out of every chain. Any other can go only with all that was taken under it.
void OrderCollector::Compact(bool drops_all_dead) {
  constexpr uint32_t kCutOut = OrderHistory::kNoNesting;
  constexpr uint32_t kDropped = kUnknown;
  const std::vector<bool> is_dead = FindDeadLocks();
  std::vector<uint32_t> new_lock(uses_.size());
  uint32_t kept = 0;
  lock_ids_.clear();
  for (uint32_t lock = 0; lock < uses_.size(); ++lock) {
    const bool is_harmless = uses_[lock].thread != kUnknown || uses_[lock].is_outer == 0;
    if (is_dead[lock] && (is_harmless || drops_all_dead)) {
      new_lock[lock] = is_harmless ? kCutOut : kDropped;
      continue;
    }
    history_.locks[kept] = history_.locks[lock];
    uses_[kept] = uses_[lock];
    uses_[kept].root = kUnknown;
    lock_ids_[{Raw(history_.locks[kept].address), history_.locks[kept].generation}] = kept;
    new_lock[lock] = kept++;
  }
  lock_ids_.reserve(std::min<size_t>(uses_.size(), 4 * kSmallTable));
  history_.locks.resize(kept);
  uses_.resize(kept);

  std::vector<uint32_t> new_nesting;
  const auto renumber = [&](Nesting& nesting) {
    nesting.outer =
        nesting.outer == OrderHistory::kNoNesting ? nesting.outer : new_nesting[nesting.outer];
    nesting.lock = new_lock[nesting.lock];
    return nesting.outer != kDropped && nesting.lock != kDropped;
  };
  nesting_ids_.clear();
  for (Nesting nesting : std::exchange(history_.nestings, {})) {
    new_nesting.push_back(!renumber(nesting)        ? kDropped
                          : nesting.lock == kCutOut ? nesting.outer
                                                    : Intern(nesting));
  }
  auto& acquisitions = history_.acquisitions;
  auto end = acquisitions.begin();
  for (OrderHistory::Acquisition each : acquisitions) {
    if (!renumber(each.nesting) || each.nesting.lock == kCutOut) continue;
    if (each.nesting.outer != OrderHistory::kNoNesting ||
        history_.locks[each.nesting.lock].prefers_writers)
      *end++ = each;
  }
  std::sort(acquisitions.begin(), end);
  acquisitions.erase(std::unique(acquisitions.begin(), end), acquisitions.end());

  recent_.clear();
  for (auto& [slot, thread] : threads_) {
    for (Held& held : thread.path) held.nesting = kUnknown;
  }
}

}  // namespace waitgraph
