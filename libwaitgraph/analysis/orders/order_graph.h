// The acquisitions that lie on some cycle of locks, indexed for the search.
#pragma once

#include <cstdint>
#include <vector>

#include "libwaitgraph/model/order_history.h"

namespace waitgraph {

class OrderGraph {
 public:
  using Acquisition = OrderHistory::Acquisition;
  using Nesting = OrderHistory::Nesting;

  // If `is_lenient`, try-locks count, and so do different locks at one address.
  OrderGraph(const OrderHistory& history, bool is_lenient);

  uint32_t NodeOf(const Nesting& nesting) const { return nodes_[nesting.lock]; }
  size_t node_count() const { return nodes_.size(); }

  // Calls `visit` with each nesting that `acquisition` was made under, innermost first.
  void ForEachHeld(const Acquisition& acquisition, auto visit) const {
    for (uint32_t at = acquisition.nesting.outer; at != OrderHistory::kNoNesting;
         at = history_.nestings[at].outer) {
      visit(history_.nestings[at]);
    }
  }

  // The nesting by which `acquisition` holds `node`, or null.
  const Nesting* HoldOn(const Acquisition& acquisition, uint32_t node) const;

  // Positions in the history's acquisitions.
  const std::vector<uint32_t>& candidates() const { return candidates_; }
  const std::vector<uint32_t>& Holding(uint32_t node) const { return holding_[node]; }
  const std::vector<uint32_t>& Taking(uint32_t node) const { return taking_[node]; }

  bool IsCandidate(uint32_t position) const { return is_candidate_[position]; }
  void Remove(uint32_t position) { is_candidate_[position] = false; }

  // Also removes whatever has thereby ceased to lie on a cycle.
  void Prune();

 private:
  std::vector<uint32_t> Components() const;

  const OrderHistory& history_;
  std::vector<uint32_t> nodes_;
  std::vector<uint32_t> candidates_;
  std::vector<bool> is_candidate_;
  std::vector<std::vector<uint32_t>> holding_;
  std::vector<std::vector<uint32_t>> taking_;
};

}  // namespace waitgraph
