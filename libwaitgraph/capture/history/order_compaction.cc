// The part of OrderCollector that keeps it within its budget.
#include <algorithm>
#include <boost/sort/spreadsort/integer_sort.hpp>

#include "libwaitgraph/capture/history/implied_orders.h"
#include "libwaitgraph/capture/history/order_collector.h"
#include "libwaitgraph/capture/history/order_thinning.h"

namespace waitgraph {
namespace {

constexpr size_t kSmallHistory = size_t{32} << 20;
// With its edge in the graph that shows whether there is any cycle.
constexpr size_t kBytesPerAcquisition = sizeof(OrderHistory::Acquisition) + sizeof(uint32_t);
constexpr size_t kLargestReserve = size_t{1} << 30;
// Another thread's log may still hold uses of a lock that this one's has replaced.
constexpr uint32_t kRoundsUntilDead = 2;

std::vector<bool> FindUsedNestings(const OrderHistory& history) {
  std::vector<bool> is_used(history.nestings.size());
  for (const OrderHistory::Acquisition& each : history.acquisitions) {
    for (uint32_t at = each.nesting.outer; at != OrderHistory::kNoNesting && !is_used[at];
         at = history.nestings[at].outer) {
      is_used[at] = true;
    }
  }
  return is_used;
}

}  // namespace

size_t OrderCollector::BytesUsed() const {
  const auto list = [](const auto& each) { return each.size() * sizeof(each.front()); };
  const auto table = [](const auto& each) { return each.capacity() * (sizeof(*each.begin()) + 1); };
  return list(history_.locks) + list(history_.nestings) + list(history_.segments) +
         history_.acquisitions.size() * kBytesPerAcquisition + list(history_.sequences) +
         list(history_.rivals) + list(history_.initialisers) + table(gone_in_round_) + list(uses_) +
         table(lock_ids_) + table(nesting_ids_) + table(names_);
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
  const bool has_many_new_threads =
      CountThreadRecords() > 2 * std::max(thread_records_after_compaction_, kSmallTable);
  const auto begin_round = [&] {
    segments_before_round_ = {segments_before_round_[1],
                              static_cast<uint32_t>(history_.segments.size())};
  };
  if (!has_many_new_locks && !has_many_new_threads &&
      used <= std::min(budget, 4 * std::max(bytes_after_compaction_, kSmallHistory)))
    return begin_round();
  Compact(false);
  CompactThreads();
  begin_round();
  // With less room than this, compacting would take all of the time.
  MakeRoom(budget - budget / 8);
  locks_after_compaction_ = history_.locks.size();
  thread_records_after_compaction_ = CountThreadRecords();
  bytes_after_compaction_ = BytesUsed();
}

// Each step costs more than the one before.
void OrderCollector::MakeRoom(size_t wanted) {
  if (BytesUsed() <= wanted) return;
  // A try-lock shows only why a cycle is ruled out.
  const auto is_try_lock = [&](const OrderHistory::Acquisition& each) {
    return each.nesting.gives_up != 0 && !history_.locks[each.nesting.lock].prefers_writers;
  };
  if (std::erase_if(history_.acquisitions, is_try_lock) != 0) Compact(false);
  if (BytesUsed() <= wanted) return;
  DropImpliedOrders(history_);
  Compact(false);
  if (BytesUsed() <= wanted) return;
  DropOrdersOfInnermostLocks();
  Compact(false);
  if (BytesUsed() <= wanted) return;
  has_lost_history_ = true;
  Compact(true);
  is_full_ = BytesUsed() > wanted;
}

// A lock that nothing was taken under is on no cycle, so far.
void OrderCollector::DropOrdersOfInnermostLocks() {
  std::erase_if(history_.acquisitions, [&](const OrderHistory::Acquisition& each) {
    const OrderHistory::Lock& lock = history_.locks[each.nesting.lock];
    LockUse& use = uses_[each.nesting.lock];
    if (use.is_outer != 0 || lock.address == Address{} || lock.prefers_writers) return false;
    use.has_lost_outers = 1;
    return true;
  });
}

size_t OrderCollector::CountThreadRecords() const {
  return history_.segments.size() + history_.sequences.size() + history_.rivals.size() +
         history_.initialisers.size() + gone_in_round_.size();
}

// Needs the acquisitions sorted.
void OrderCollector::CompactThreads() {
  ThreadSet gone;
  for (const auto& [thread, round] : gone_in_round_) {
    if (round + kRoundsUntilDead <= round_) gone.insert(thread);
  }
  DropRepeatedOrders(history_, gone, segments_before_round_[0]);

  std::vector<bool> is_used(history_.segments.size());
  for (const OrderHistory::Acquisition& each : history_.acquisitions) is_used[each.segment] = true;
  std::vector<uint32_t> kept_before = {0};
  for (uint32_t segment = 0; segment < is_used.size(); ++segment) {
    history_.segments[kept_before.back()] = history_.segments[segment];
    if (is_used[segment]) gone.erase(history_.segments[segment].thread);
    kept_before.push_back(kept_before.back() + (is_used[segment] ? 1 : 0));
  }
  history_.segments.resize(kept_before.back());
  for (OrderHistory::Acquisition& each : history_.acquisitions)
    each.segment = kept_before[each.segment];
  for (uint32_t& count : segments_before_round_) count = kept_before[count];
  for (auto& [slot, thread] : threads_) {
    thread.segment = kUnknown;
    std::erase_if(thread.open_segments, [&](uint32_t open) { return !is_used[open]; });
    for (uint32_t& open : thread.open_segments) open = kept_before[open];
  }

  for (const uint32_t thread : ShortenSequences(history_, gone)) {
    gone_in_round_.erase(thread);
    names_.erase(thread);
  }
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
    const bool is_harmless =
        uses_[lock].is_outer == 0 ||
        (uses_[lock].thread != kUnknown && !history_.locks[lock].has_implied_orders);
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
  const std::vector<bool> is_used = FindUsedNestings(history_);
  for (Nesting nesting : std::exchange(history_.nestings, {})) {
    new_nesting.push_back(!is_used[new_nesting.size()] || !renumber(nesting) ? kDropped
                          : nesting.lock == kCutOut                          ? nesting.outer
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
  // A key without unused bits halves the time.
  boost::sort::spreadsort::integer_sort(
      acquisitions.begin(), end, [kept](const OrderHistory::Acquisition& each, unsigned bits) {
        return (uint64_t{each.nesting.outer} * kept + each.nesting.lock) >> bits;
      });
  acquisitions.erase(std::unique(acquisitions.begin(), end), acquisitions.end());

  recent_.clear();
  for (auto& [slot, thread] : threads_) {
    for (Held& held : thread.path) held = {held.entry};
  }
}

}  // namespace waitgraph
