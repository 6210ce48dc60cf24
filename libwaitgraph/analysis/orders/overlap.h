// Acquisitions that could all be under way at one moment, and why another one could not join them.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <span>
#include <vector>

#include "libwaitgraph/analysis/orders/order_graph.h"
#include "libwaitgraph/analysis/orders/thread_sequence.h"

namespace waitgraph {

class Overlap {
 public:
  using Acquisition = OrderHistory::Acquisition;

  // It adds what it does to `work`.
  Overlap(const OrderHistory& history, const OrderGraph& graph, uint64_t& work)
      : history_(history),
        graph_(graph),
        sequence_(history, /*counts_signals=*/true),
        holders_(history.locks.size()),
        work_(work) {}

  // Lets the earliest of those at `positions` that one thread has made alike stand for them all.
  // Returns the positions of the others.
  std::vector<uint32_t> FoldRepeats(std::vector<uint32_t> positions);

  const std::vector<Acquisition>& members() const { return members_; }

  std::optional<Excuse> ObjectionTo(const Acquisition& newcomer);
  bool SharesGate(const Acquisition& newcomer);
  void Push(const Acquisition& newcomer);
  void ShrinkTo(size_t size);

 private:
  struct Holders {
    int readers = 0;
    int writers = 0;
  };

  uint32_t ThreadOf(const Acquisition& acquisition) const {
    return history_.segments[acquisition.segment].thread;
  }
  bool CanCoincide(const Acquisition& newcomer);
  void Count(const Acquisition& acquisition, int change);

  const OrderHistory& history_;
  const OrderGraph& graph_;
  ThreadSequence sequence_;
  // The segments that an acquisition stands for, by their start.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, std::vector<uint32_t>> repeats_;
  std::vector<std::span<const uint32_t>> untried_;
  std::vector<Acquisition> members_;
  absl::flat_hash_set<uint32_t> threads_;
  std::vector<Holders> holders_;
  uint64_t& work_;
};

}  // namespace waitgraph
