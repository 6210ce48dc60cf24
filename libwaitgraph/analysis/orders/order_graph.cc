#include "libwaitgraph/analysis/orders/order_graph.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "libwaitgraph/analysis/strong_components.h"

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
    const Link& link = history.acquisitions[position].link;
    if (link.outer == OrderHistory::kNoLink || !history.locks[link.lock].has_known_owner ||
        (link.gives_up != 0 && !is_lenient)) {
      continue;
    }
    candidates_.push_back(position);
    is_candidate_[position] = true;
  }
  Prune();
}

const OrderGraph::Link* OrderGraph::HoldOn(const Acquisition& acquisition, uint32_t node) const {
  const Link* found = nullptr;
  ForEachHeld(acquisition, [&](const Link& held) {
    if (NodeOf(held) == node) found = &held;
  });
  return found;
}

// An edge from each lock to the next inner one stands for those to all inner ones.
std::vector<uint32_t> OrderGraph::Components() const {
  std::vector<std::pair<uint32_t, uint32_t>> edges;
  edges.reserve(candidates_.size());
  std::vector<bool> is_added(history_.links.size());
  for (const uint32_t position : candidates_) {
    if (!is_candidate_[position]) continue;
    for (const Link* link = &history_.acquisitions[position].link;
         link->outer != OrderHistory::kNoLink;) {
      const uint32_t outer = link->outer;
      edges.emplace_back(NodeOf(history_.links[outer]), NodeOf(*link));
      if (is_added[outer]) break;
      is_added[outer] = true;
      link = &history_.links[outer];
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
    const uint32_t node = NodeOf(acquisition.link);
    // A component is entered once and left once, so it suffices to look at the innermost hold.
    const bool stays = is_candidate_[position] &&
                       component[NodeOf(history_.links[acquisition.link.outer])] == component[node];
    is_candidate_[position] = stays;
    if (!stays) return true;
    taking_[node].push_back(position);
    ForEachHeld(acquisition, [&](const Link& held) {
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
