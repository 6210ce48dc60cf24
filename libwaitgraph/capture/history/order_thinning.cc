#include "libwaitgraph/capture/history/order_thinning.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "libwaitgraph/model/lock_graph.h"

namespace waitgraph {
namespace {

using Acquisition = OrderHistory::Acquisition;
using Sequence = OrderHistory::Sequence;

constexpr size_t kFewAlike = 64;
constexpr uint32_t kNeighbourhood = 4096;  // In segments, which are numbered as they arrive.
constexpr size_t kMaxLinks = 64;
constexpr size_t kRecentRivals = 4096;

// Calls `visit` with each run of items that have one key.
template <typename Item>
void ForEachRun(std::vector<Item>& items, auto key_of, auto visit) {
  for (auto first = items.begin(); first != items.end();) {
    const auto end = std::find_if(first, items.end(),
                                  [&](const Item& each) { return key_of(each) != key_of(*first); });
    visit(std::span<const Item>(first, end));
    first = end;
  }
}

// Whether a sorted list has a number in [low, high].
bool HasAnyIn(const std::vector<uint32_t>& numbers, uint32_t low, uint32_t high) {
  const auto first = std::ranges::lower_bound(numbers, low);
  return first != numbers.end() && *first <= high;
}

// Marks the sequences that it replaces by a `segments` of 0.
ThreadSet LinkAcross(std::vector<Sequence>& sequences, const ThreadSet& idle) {
  struct Ends {
    std::vector<size_t> in;
    std::vector<size_t> out;
  };
  absl::flat_hash_map<uint32_t, Ends> ends;
  for (const uint32_t thread : idle) ends[thread];
  const auto index = [&](size_t i) {
    if (idle.contains(sequences[i].thread)) ends[sequences[i].thread].in.push_back(i);
    if (idle.contains(sequences[i].source)) ends[sequences[i].source].out.push_back(i);
  };
  for (size_t i = 0; i < sequences.size(); ++i) index(i);
  ThreadSet removed;
  for (auto& [thread, own] : ends) {
    const auto is_replaced = [&](size_t i) { return sequences[i].segments == 0; };
    std::erase_if(own.in, is_replaced);
    std::erase_if(own.out, is_replaced);
    if (own.in.size() * own.out.size() > kMaxLinks) continue;
    const Ends old = std::exchange(own, {});
    for (const size_t in : old.in) {
      for (const size_t out : old.out) {
        const Sequence first = sequences[in];
        const Sequence second = sequences[out];
        if (first.number >= second.segments || first.source == second.thread ||
            (first.channel != 0 && second.channel != 0)) {
          continue;
        }
        const Sequence& way = first.channel != 0 ? first : second;
        sequences.push_back({first.source, first.segments, second.thread, second.number,
                             way.channel, way.turn, first.is_signal || second.is_signal});
        index(sequences.size() - 1);
      }
    }
    for (const size_t i : old.in) sequences[i].segments = 0;
    for (const size_t i : old.out) sequences[i].segments = 0;
    removed.insert(thread);
  }
  return removed;
}

using SegmentNumbers = absl::flat_hash_map<uint32_t, std::vector<uint32_t>>;  // Sorted, by thread.

// Of many from one thread to another, keeps the earliest, the latest, and those next to a segment.
void ThinParallelSequences(std::vector<Sequence>& sequences, SegmentNumbers& numbers) {
  std::ranges::sort(sequences, {}, [](const Sequence& each) {
    return std::tuple(each.source, each.thread, each.number, each.segments);
  });
  std::vector<Sequence> kept;
  const auto pair_of = [](const Sequence& each) { return std::pair(each.source, each.thread); };
  ForEachRun(sequences, pair_of, [&](std::span<const Sequence> run) {
    for (size_t i = 0; i < run.size(); ++i) {
      if (i < kFewAlike || i + kFewAlike >= run.size() ||
          HasAnyIn(numbers[run[i].source], run[i - 1].segments, run[i].segments - 1) ||
          HasAnyIn(numbers[run[i].thread], run[i].number, run[i + 1].number - 1)) {
        kept.push_back(run[i]);
      }
    }
  });
  sequences = std::move(kept);
}

}  // namespace

void DropRepeatedOrders(OrderHistory& history, const ThreadSet& gone, uint32_t first_recent) {
  std::vector<Acquisition>& all = history.acquisitions;
  const auto kind_of = [](const Acquisition& each) { return Acquisition{each.nesting}.Key(); };
  size_t longest = 0;
  ForEachRun(all, kind_of,
             [&](std::span<const Acquisition> run) { longest = std::max(longest, run.size()); });
  if (longest <= kFewAlike) return;

  const std::vector<bool> is_on_cycle = FindLocksOnCycles(history, TryLocks::kCount);
  std::vector<uint32_t> landmarks;
  ForEachRun(all, kind_of, [&](std::span<const Acquisition> run) {
    if (!is_on_cycle[run.front().nesting.lock]) return;
    for (size_t i = 0; i < run.size(); ++i) {
      if (run.size() <= kNeighbourhood || i == 0 || i + 1 == run.size())
        landmarks.push_back(run[i].segment);
    }
  });
  std::ranges::sort(landmarks);
  ThreadSet joined;
  for (const Sequence& each : history.sequences) {
    if (each.segments == OrderHistory::kWholeLife) joined.insert(each.source);
  }

  std::vector<bool> is_kept(all.size(), true);
  ForEachRun(all, kind_of, [&](std::span<const Acquisition> run) {
    if (run.size() <= kFewAlike) return;
    ThreadSet living;
    size_t latest_joined = 0;
    size_t latest_unjoined = 0;  // Nothing that is still to come need be after these.
    for (size_t i = run.size(); --i > 0;) {
      const uint32_t segment = run[i].segment;
      const uint32_t thread = history.segments[segment].thread;
      const bool is_latest =
          !gone.contains(thread)
              ? living.insert(thread).second ||
                    history.segments[segment].last == OrderHistory::kStillOpen
              : ++(joined.contains(thread) ? latest_joined : latest_unjoined) <= kFewAlike / 2;
      is_kept[static_cast<size_t>(&run[i] - all.data())] =
          is_latest || segment >= first_recent ||
          (is_on_cycle[run[i].nesting.lock] &&
           HasAnyIn(landmarks, segment - std::min(segment, kNeighbourhood),
                    segment + kNeighbourhood));
    }
  });
  size_t kept = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    if (is_kept[i]) all[kept++] = all[i];
  }
  all.resize(kept);
}

ThreadSet ShortenSequences(OrderHistory& history, const ThreadSet& idle) {
  SegmentNumbers numbers;
  for (const OrderHistory::Segment& each : history.segments)
    numbers[each.thread].push_back(each.number);
  for (auto& [thread, own] : numbers) std::ranges::sort(own);
  ThreadSet sources = idle;
  std::erase_if(history.initialisers, [&](const OrderHistory::Initialiser& each) {
    return !HasAnyIn(numbers[each.run.thread], each.run.number, each.run.last) &&
           sources.insert(each.id).second;
  });

  ThreadSet removed = LinkAcross(history.sequences, sources);
  std::erase_if(history.sequences, [](const Sequence& each) { return each.segments == 0; });
  ThinParallelSequences(history.sequences, numbers);
  std::erase_if(history.pooled_threads, [&](uint32_t thread) { return removed.contains(thread); });

  // The sequence that a recent rival contests may still be in another thread's log.
  absl::flat_hash_set<uint32_t> channels;
  for (const Sequence& each : history.sequences) channels.insert(each.channel);
  auto& rivals = history.rivals;
  const auto recent = rivals.end() - static_cast<ptrdiff_t>(std::min(rivals.size(), kRecentRivals));
  rivals.erase(std::remove_if(rivals.begin(), recent,
                              [&](const OrderHistory::Rival& each) {
                                return !channels.contains(each.channel);
                              }),
               recent);
  return removed;
}

}  // namespace waitgraph
