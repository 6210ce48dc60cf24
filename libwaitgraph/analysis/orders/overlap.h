// Acquisitions that could all be under way at one moment, and why another one could not join them.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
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
        sequence_(history),
        holders_(history.locks.size()),
        work_(work) {}

  const std::vector<Acquisition>& members() const { return members_; }

  std::optional<Excuse> ObjectionTo(const Acquisition& newcomer);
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
  void Count(const Acquisition& acquisition, int change);

  const OrderHistory& history_;
  const OrderGraph& graph_;
  ThreadSequence sequence_;
  std::vector<Acquisition> members_;
  absl::flat_hash_set<uint32_t> threads_;
  std::vector<Holders> holders_;
  uint64_t& work_;
};

}  // namespace waitgraph
