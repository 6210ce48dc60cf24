#include "libwaitgraph/analysis/orders/order_search.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "libwaitgraph/analysis/orders/order_graph.h"
#include "libwaitgraph/analysis/orders/overlap.h"
#include "libwaitgraph/model/lock_graph.h"

namespace waitgraph {
namespace {

using Acquisition = OrderHistory::Acquisition;
using Cycle = OrderSearchResult::Cycle;
using Nesting = OrderHistory::Nesting;

// About a second or two in all. Sites that have a finding get little more, just for its count.
constexpr uint64_t kWorkInAll = 60'000'000;
constexpr uint64_t kWorkPerStart = 4'000'000;
constexpr uint64_t kWorkForCounting = 1'000'000;

enum class Goal { kDeadlocks, kOneWorker, kExcused };

class Search {
 public:
  // For kExcused it is lenient: it accepts any cycle, and works out its excuse afterwards.
  Search(const OrderHistory& history, Goal goal, OrderSearchResult& result)
      : history_(history),
        goal_(goal),
        is_lenient_(goal == Goal::kExcused),
        result_(result),
        graph_(history, is_lenient_),
        overlap_(history, graph_, work_) {
    if (graph_.candidates().empty()) return;
    absl::flat_hash_set<uint32_t> threads;
    for (const uint32_t position : graph_.candidates()) threads.insert(ThreadOf(At(position)));
    longest_ = is_lenient_ ? graph_.node_count() : threads.size();
    for (const uint32_t repeat : overlap_.FoldRepeats(graph_.candidates())) graph_.Remove(repeat);
    if (goal == Goal::kOneWorker) KeepToPairsOfWorkers();
    graph_.Prune();
    for (const Acquisition& acquisition : history.acquisitions) {
      const Nesting& nesting = acquisition.nesting;
      if (history.locks[nesting.lock].prefers_writers && nesting.is_shared == 0)
        writers_[nesting.lock].push_back(acquisition);
    }
    for (const Cycle& cycle : result.cycles) known_locks_.insert(LocksOf(cycle));
  }

  void Run() {
    uint64_t pruned_at = 0;
    for (const std::vector<uint32_t>& starts : StartsBySite()) {
      SearchFrom(starts);
      if (work_ - pruned_at > graph_.candidates().size()) {
        work_ += graph_.candidates().size();
        pruned_at = work_;
        graph_.Prune();
      }
    }
  }

 private:
  const Acquisition& At(uint32_t position) const { return history_.acquisitions[position]; }

  uint32_t ThreadOf(const Acquisition& each) const {
    return history_.segments[each.segment].thread;
  }

  void KeepToPairsOfWorkers() {
    longest_ = 2;
    const absl::flat_hash_set<uint32_t> workers(history_.pooled_threads.begin(),
                                                history_.pooled_threads.end());
    for (const uint32_t position : graph_.candidates()) {
      if (!workers.contains(ThreadOf(At(position)))) graph_.Remove(position);
    }
  }

  bool Admits(const Acquisition& next) {
    if (goal_ == Goal::kDeadlocks) return !overlap_.ObjectionTo(next);
    return is_lenient_ ||
           (ThreadOf(next) == ThreadOf(overlap_.members().front()) && !overlap_.SharesGate(next));
  }

  // The rarest sites come first: one inverted pair among a million lies on every cycle, and once it
  // has been tried and removed, there is nothing left to search.
  std::vector<std::vector<uint32_t>> StartsBySite() const {
    std::map<std::pair<uint32_t, uint32_t>, std::vector<uint32_t>> by_site;
    for (const uint32_t position : graph_.candidates()) {
      const Nesting& nesting = At(position).nesting;
      by_site[{uint32_t{history_.nestings[nesting.outer].site}, uint32_t{nesting.site}}].push_back(
          position);
    }
    std::vector<std::vector<uint32_t>> groups;
    groups.reserve(by_site.size());
    for (auto& [site, starts] : by_site) groups.push_back(std::move(starts));
    std::ranges::stable_sort(groups, {}, &std::vector<uint32_t>::size);
    // Within one site, what goes against the usual direction of addresses is as suspect.
    for (std::vector<uint32_t>& starts : groups) {
      const auto descending =
          std::stable_partition(starts.begin(), starts.end(), [&](uint32_t position) {
            const Nesting& nesting = At(position).nesting;
            return history_.locks[history_.nestings[nesting.outer].lock].address <
                   history_.locks[nesting.lock].address;
          });
      if (starts.end() - descending < descending - starts.begin())
        std::rotate(starts.begin(), descending, starts.end());
    }
    return groups;
  }

  void SearchFrom(const std::vector<uint32_t>& starts) {
    uint64_t limit = kWorkInAll;
    bool has_finding = false;
    for (const uint32_t start : starts) {
      if (!graph_.IsCandidate(start)) continue;
      work_limit_ = std::min(limit, work_ + kWorkPerStart);
      if (FindShortestCycle(start) && !std::exchange(has_finding, true)) {
        limit = std::min(limit, work_ + kWorkForCounting);
      }
      if (work_ >= work_limit_ && !has_finding && goal_ == Goal::kDeadlocks)
        result_.is_complete = false;
      graph_.Remove(start);
    }
  }

  bool FindShortestCycle(uint32_t start) {
    distances_.clear();
    frontier_.clear();
    measured_depth_ = 0;
    bool is_found = false;
    was_cut_off_ = true;
    for (size_t length = 1; length <= longest_ && was_cut_off_ && !is_found && work_ < work_limit_;
         ++length) {
      was_cut_off_ = false;
      overlap_.Push(At(start));
      is_found = Extend(length - 1);
      overlap_.ShrinkTo(0);
    }
    return is_found;
  }

  // Whether the start's locks can be reached from `node` in so many acquisitions, excuses aside.
  bool IsWithin(uint32_t node, size_t distance) {
    const auto reach = [&](const Nesting& held) {
      if (distances_.try_emplace(graph_.NodeOf(held), measured_depth_).second)
        frontier_.push_back(graph_.NodeOf(held));
      ++work_;
    };
    if (distances_.empty()) graph_.ForEachHeld(overlap_.members().front(), reach);
    while (measured_depth_ < distance && !frontier_.empty() && !distances_.contains(node)) {
      ++measured_depth_;
      for (const uint32_t target : std::exchange(frontier_, {})) {
        for (const uint32_t position : graph_.Taking(target)) {
          if (graph_.IsCandidate(position)) graph_.ForEachHeld(At(position), reach);
        }
      }
    }
    const auto known = distances_.find(node);
    if (known != distances_.end() && known->second <= distance) return true;
    was_cut_off_ |= known != distances_.end() || !frontier_.empty();
    return false;
  }

  bool MayBlock(const Nesting& wanted, const Nesting& held) const {
    return is_lenient_ || wanted.is_shared == 0 || held.is_shared == 0 ||
           writers_.contains(wanted.lock);
  }

  // Tries to close the overlap into a cycle with exactly `missing` more acquisitions.
  bool Extend(size_t missing) {
    const Nesting wanted = overlap_.members().back().nesting;
    const uint32_t node = graph_.NodeOf(wanted);
    if (missing == 0) {
      const Nesting* held = graph_.HoldOn(overlap_.members().front(), node);
      was_cut_off_ = true;
      return held != nullptr && MayBlock(wanted, *held) && Close();
    }
    const size_t size = overlap_.members().size();
    for (const uint32_t position : graph_.Holding(node)) {
      if (++work_ >= work_limit_) return false;
      const Acquisition& next = At(position);
      if (!graph_.IsCandidate(position) || !Admits(next) ||
          !IsWithin(graph_.NodeOf(next.nesting), missing - 1) ||
          !MayBlock(wanted, *graph_.HoldOn(next, node))) {
        continue;
      }
      overlap_.Push(next);
      if (Extend(missing - 1)) return true;
      overlap_.ShrinkTo(size);
    }
    return false;
  }

  // The locks on which a reader meets only a reader.
  std::vector<uint32_t> LocksBetweenReaders(const std::vector<Acquisition>& ring) const {
    std::vector<uint32_t> locks;
    for (size_t i = 0; i < ring.size(); ++i) {
      const Nesting& wanted = ring[i].nesting;
      const Nesting* held = graph_.HoldOn(ring[(i + 1) % ring.size()], graph_.NodeOf(wanted));
      if (wanted.is_shared != 0 && held->is_shared != 0) locks.push_back(wanted.lock);
    }
    return locks;
  }

  bool QueueWriters(std::span<const uint32_t> locks) {
    if (locks.empty()) return true;
    const auto writers = writers_.find(locks.front());
    if (writers == writers_.end()) return false;
    const size_t size = overlap_.members().size();
    for (const Acquisition& writer : writers->second) {
      if (++work_ >= work_limit_ || overlap_.ObjectionTo(writer)) continue;
      overlap_.Push(writer);
      if (QueueWriters(locks.subspan(1))) return true;
      overlap_.ShrinkTo(size);
    }
    return false;
  }

  bool AreApartWithoutSignals(const std::vector<Acquisition>& ring) {
    if (!without_signals_) without_signals_.emplace(history_, /*counts_signals=*/false);
    return std::ranges::any_of(ring, [&](const Acquisition& one) {
      return std::ranges::any_of(ring, [&](const Acquisition& other) {
        return ThreadOf(one) != ThreadOf(other) &&
               without_signals_->Precedes(one.segment, other.segment, work_);
      });
    });
  }

  std::optional<Excuse> ExcuseFor(const std::vector<Acquisition>& ring) {
    for (size_t i = 0; i < ring.size(); ++i) {
      const Nesting& wanted = ring[i].nesting;
      if (graph_.HoldOn(ring[(i + 1) % ring.size()], graph_.NodeOf(wanted))->lock != wanted.lock)
        return Excuse::kOtherLock;
      if (wanted.gives_up != 0) return Excuse::kGivesUp;
    }
    overlap_.ShrinkTo(0);
    for (const Acquisition& member : ring) {
      const std::optional<Excuse> objection = overlap_.ObjectionTo(member);
      if (objection == Excuse::kSequence && !AreApartWithoutSignals(ring)) return Excuse::kAwaited;
      if (objection) return objection;
      overlap_.Push(member);
    }
    return QueueWriters(LocksBetweenReaders(ring)) ? std::nullopt : std::optional(Excuse::kReaders);
  }

  bool Close() {
    Cycle cycle{overlap_.members()};
    if (is_lenient_) {
      cycle.excuse = ExcuseFor(cycle.acquisitions);
      if (!cycle.excuse) return true;  // The other search has it, or another with these locks.
    } else if (goal_ == Goal::kOneWorker) {
      if (!LocksBetweenReaders(cycle.acquisitions).empty()) return false;
      cycle.excuse = Excuse::kOneWorker;
    } else if (QueueWriters(LocksBetweenReaders(cycle.acquisitions))) {
      cycle.queued_writers.assign(overlap_.members().begin() + std::ssize(cycle.acquisitions),
                                  overlap_.members().end());
    } else {
      return false;
    }
    if (!known_locks_.insert(LocksOf(cycle)).second) return true;
    const auto [known, is_new] = known_sites_.try_emplace(SitesOf(cycle), result_.cycles.size());
    if (is_new) {
      result_.cycles.push_back(std::move(cycle));
    } else {
      ++result_.cycles[known->second].count;
    }
    return true;
  }

  std::set<uint32_t> LocksOf(const Cycle& cycle) const {
    std::set<uint32_t> locks;
    for (const Acquisition& each : cycle.acquisitions) locks.insert(graph_.NodeOf(each.nesting));
    return locks;
  }

  std::set<std::pair<uint32_t, uint32_t>> SitesOf(const Cycle& cycle) const {
    std::set<std::pair<uint32_t, uint32_t>> sites;
    const Acquisition* previous = &cycle.acquisitions.back();
    for (const Acquisition& each : cycle.acquisitions) {
      sites.emplace(uint32_t{graph_.HoldOn(each, graph_.NodeOf(previous->nesting))->site},
                    uint32_t{each.nesting.site});
      previous = &each;
    }
    return sites;
  }

  const OrderHistory& history_;
  Goal goal_;
  bool is_lenient_;
  OrderSearchResult& result_;
  uint64_t work_ = 0;
  uint64_t work_limit_ = 0;
  OrderGraph graph_;
  Overlap overlap_;
  std::optional<ThreadSequence> without_signals_;
  size_t longest_ = 0;
  absl::flat_hash_map<uint32_t, std::vector<Acquisition>> writers_;  // Of locks that prefer them.
  std::set<std::set<uint32_t>> known_locks_;
  std::map<std::set<std::pair<uint32_t, uint32_t>>, size_t> known_sites_;

  // Of the search from one start.
  absl::flat_hash_map<uint32_t, size_t> distances_;
  std::vector<uint32_t> frontier_;
  size_t measured_depth_ = 0;
  bool was_cut_off_ = false;  // A longer cycle may exist.
};

}  // namespace

OrderSearchResult SearchOrders(const OrderHistory& history, bool lists_excused) {
  OrderSearchResult result;
  if (history.acquisitions.empty()) return result;
  const std::vector<bool> is_on_cycle = FindLocksOnCycles(history, TryLocks::kIgnore);
  for (size_t lock = 0; lock < history.locks.size(); ++lock)
    result.needs_dropped_orders |= is_on_cycle[lock] && history.locks[lock].has_implied_orders;
  if (std::ranges::count(is_on_cycle, true) > 0) {
    Search(history, Goal::kDeadlocks, result).Run();
    if (!history.pooled_threads.empty()) Search(history, Goal::kOneWorker, result).Run();
  }
  if (lists_excused) Search(history, Goal::kExcused, result).Run();
  return result;
}

}  // namespace waitgraph
