#include "libwaitgraph/analysis/orders/order_graph.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "libwaitgraph/util/strong_components.h"

namespace waitgraph {

OrderGraph::OrderGraph(const OrderHistory& history, bool is_lenient)
    : history_(history), is_candidate_(history.acquisitions.size()) {
  absl::flat_hash_map<Address, uint32_t> first_at_address;
  for (uint32_t lock = 0; lock < history.locks.size(); ++lock) {
    nodes_.push_back(
        is_lenient ? first_at_address.try_emplace(history.locks[lock].address, lock).first->second
                   : lock);
  }
  for (uint32_t position = 0; position < history.acquisitions.size(); ++position) {
    const Nesting& nesting = history.acquisitions[position].nesting;
    if (nesting.outer == OrderHistory::kNoNesting || !history.locks[nesting.lock].has_known_owner ||
        (nesting.gives_up != 0 && !is_lenient)) {
      continue;
    }
    candidates_.push_back(position);
    is_candidate_[position] = true;
  }
  Prune();
}

const OrderGraph::Nesting* OrderGraph::HoldOn(const Acquisition& acquisition, uint32_t node) const {
  const Nesting* found = nullptr;
  ForEachHeld(acquisition, [&](const Nesting& held) {
    if (NodeOf(held) == node) found = &held;
  });
  return found;
}

// An edge from each lock to the next inner one stands for those to all inner ones.
std::vector<uint32_t> OrderGraph::Components() const {
  std::vector<std::pair<uint32_t, uint32_t>> edges;
  edges.reserve(candidates_.size());
  std::vector<bool> is_added(history_.nestings.size());
  for (const uint32_t position : candidates_) {
    if (!is_candidate_[position]) continue;
    for (const Nesting* nesting = &history_.acquisitions[position].nesting;
         nesting->outer != OrderHistory::kNoNesting;) {
      const uint32_t outer = nesting->outer;
      edges.emplace_back(NodeOf(history_.nestings[outer]), NodeOf(*nesting));
      if (is_added[outer]) break;
      is_added[outer] = true;
      nesting = &history_.nestings[outer];
    }
  }
  return StrongComponents(nodes_.size(), edges);
}

void OrderGraph::Prune() {
  const std::vector<uint32_t> component = Components();
  holding_.assign(nodes_.size(), {});
  taking_.assign(nodes_.size(), {});
  std::erase_if(candidates_, [&](uint32_t position) {
    const Acquisition& acquisition = history_.acquisitions[position];
    const uint32_t node = NodeOf(acquisition.nesting);
    // A component is entered once and left once, so it suffices to look at the innermost hold.
    const bool stays =
        is_candidate_[position] &&
        component[NodeOf(history_.nestings[acquisition.nesting.outer])] == component[node];
    is_candidate_[position] = stays;
    if (!stays) return true;
    taking_[node].push_back(position);
    ForEachHeld(acquisition, [&](const Nesting& held) {
      std::vector<uint32_t>& holders = holding_[NodeOf(held)];
      if (component[NodeOf(held)] == component[node] &&
          (holders.empty() || holders.back() != position)) {
        holders.push_back(position);
      }
    });
    return false;
  });
}

}  // namespace waitgraph
