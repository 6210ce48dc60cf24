// The acquisitions that lie on some cycle of locks, indexed for the search.
#pragma once

#include <cstdint>
#include <vector>

#include "libwaitgraph/model/order_history.h"

namespace waitgraph {

class OrderGraph {
 public:
  using Acquisition = OrderHistory::Acquisition;
  using Link = OrderHistory::Link;

  // If `is_lenient`, try-locks count, and so do different locks at one address.
  OrderGraph(const OrderHistory& history, bool is_lenient);

  uint32_t NodeOf(const Link& link) const { return nodes_[link.lock]; }
  size_t node_count() const { return nodes_.size(); }

  // Calls `visit` with each link that `acquisition` was made under, innermost first.
  void ForEachHeld(const Acquisition& acquisition, auto visit) const {
    for (uint32_t at = acquisition.link.outer; at != OrderHistory::kNoLink;
         at = history_.links[at].outer) {
      visit(history_.links[at]);
    }
  }

  // The link by which `acquisition` holds `node`, or null.
  const Link* HoldOn(const Acquisition& acquisition, uint32_t node) const;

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
