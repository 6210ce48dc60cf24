#include "libwaitgraph/analysis/hangs/knots.h"

#include <algorithm>
#include <utility>

#include "libwaitgraph/util/strong_components.h"

namespace waitgraph {
namespace {

using Predecessors = std::vector<std::vector<uint32_t>>;

// Removes every node that can go on from `stuck`. An edge between two groups counts as met.
// Returns whether any was removed.
bool RemoveWhatCanGoOn(const NeedGraph& graph, const Predecessors& predecessors,
                       const std::vector<uint32_t>& group, std::vector<bool>& stuck) {
  std::vector<size_t> missing(graph.nodes.size());
  std::vector<uint32_t> freed;
  for (uint32_t node = 0; node < graph.nodes.size(); ++node) {
    if (!stuck[node]) continue;
    const auto& [needs_any, successors] = graph.nodes[node];
    size_t unmet = 0;
    for (const uint32_t next : successors)
      unmet += stuck[next] && group[next] == group[node] ? 1 : 0;
    missing[node] = needs_any ? static_cast<size_t>(unmet == successors.size()) : unmet;
    if (missing[node] == 0) freed.push_back(node);
  }
  for (size_t i = 0; i < freed.size(); ++i) {
    stuck[freed[i]] = false;
    for (const uint32_t waiter : predecessors[freed[i]]) {
      if (group[waiter] == group[freed[i]] && missing[waiter] > 0 && --missing[waiter] == 0) {
        freed.push_back(waiter);
      }
    }
  }
  return !freed.empty();
}

std::vector<uint32_t> ComponentsAmong(const NeedGraph& graph, const std::vector<bool>& included) {
  std::vector<std::pair<uint32_t, uint32_t>> edges;
  for (uint32_t node = 0; node < graph.nodes.size(); ++node) {
    for (const uint32_t next : graph.nodes[node].successors) {
      if (included[node] && included[next]) edges.emplace_back(node, next);
    }
  }
  return StrongComponents(graph.nodes.size(), edges);
}

void ListNodesBehind(const Predecessors& predecessors, std::vector<bool> unlisted,
                     std::vector<Knot>& knots) {
  std::vector<std::pair<uint32_t, Knot*>> queue;
  for (Knot& knot : knots) {
    for (const uint32_t member : knot.members) {
      unlisted[member] = false;
      queue.emplace_back(member, &knot);
    }
  }
  for (size_t next = 0; next < queue.size(); ++next) {
    const auto [node, knot] = queue[next];
    for (const uint32_t waiter : predecessors[node]) {
      if (!unlisted[waiter]) continue;
      unlisted[waiter] = false;
      knot->behind.push_back(waiter);
      queue.emplace_back(waiter, knot);
    }
  }
}

}  // namespace

std::vector<Knot> FindKnots(const NeedGraph& graph) {
  const size_t size = graph.nodes.size();
  Predecessors predecessors(size);
  for (uint32_t node = 0; node < size; ++node) {
    for (const uint32_t next : graph.nodes[node].successors) predecessors[next].push_back(node);
  }
  std::vector<uint32_t> group(size);
  std::vector<bool> stuck(size, true);
  RemoveWhatCanGoOn(graph, predecessors, group, stuck);
  if (std::ranges::find(stuck, true) == stuck.end()) return {};

  // A cycle through a pool is no cause if the pool also has a thread that is stuck elsewhere.
  std::vector<bool> is_cause = stuck;
  do {
    group = ComponentsAmong(graph, is_cause);
  } while (RemoveWhatCanGoOn(graph, predecessors, group, is_cause));

  std::vector<Knot> knots;
  std::vector<size_t> knot_of_group(size, SIZE_MAX);
  for (uint32_t node = 0; node < size; ++node) {
    if (!is_cause[node]) continue;
    size_t& knot = knot_of_group[group[node]];
    if (knot == SIZE_MAX) {
      knot = knots.size();
      knots.emplace_back();
    }
    knots[knot].members.push_back(node);
  }
  ListNodesBehind(predecessors, stuck, knots);
  return knots;
}

}  // namespace waitgraph
