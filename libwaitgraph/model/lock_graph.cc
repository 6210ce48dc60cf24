#include "libwaitgraph/model/lock_graph.h"

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>
#include <boost/iterator/counting_iterator.hpp>
#include <boost/iterator/transform_iterator.hpp>

namespace waitgraph {
namespace {

// One for each nesting and each acquisition. Those that are no edge leave a node past the locks.
class LockEdges {
 public:
  LockEdges(const OrderHistory& history, TryLocks try_locks)
      : history_(history), try_locks_(try_locks) {
    lock_of_nesting_.reserve(history.nestings.size());
    for (const OrderHistory::Nesting& each : history.nestings)
      lock_of_nesting_.push_back(each.lock);
  }

  size_t size() const { return history_.nestings.size() + history_.acquisitions.size(); }
  uint32_t nowhere() const { return static_cast<uint32_t>(history_.locks.size()); }

  std::pair<uint32_t, uint32_t> operator[](size_t index) const {
    const bool is_held = index < history_.nestings.size();
    const OrderHistory::Nesting& nesting =
        is_held ? history_.nestings[index]
                : history_.acquisitions[index - history_.nestings.size()].nesting;
    const bool counts = nesting.outer != OrderHistory::kNoNesting &&
                        (is_held || nesting.gives_up == 0 || try_locks_ == TryLocks::kCount);
    return {counts ? lock_of_nesting_[nesting.outer] : nowhere(), nesting.lock};
  }

 private:
  const OrderHistory& history_;
  TryLocks try_locks_;
  std::vector<uint32_t> lock_of_nesting_;  // A third of the size, so it stays in the cache.
};

using LockGraph =
    boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                       boost::no_property, uint32_t, uint32_t>;

LockGraph GraphOf(const OrderHistory& history, TryLocks try_locks) {
  const LockEdges edges(history, try_locks);
  const auto at = [&](size_t index) {
    return boost::make_transform_iterator(boost::make_counting_iterator(index),
                                          [&](size_t each) { return edges[each]; });
  };
  return {boost::edges_are_unsorted_multi_pass, at(0), at(edges.size()), edges.nowhere() + 1};
}

std::vector<uint32_t> ComponentsOf(const LockGraph& graph) {
  std::vector<uint32_t> component(num_vertices(graph));
  boost::strong_components(
      graph, boost::make_iterator_property_map(component.begin(), get(boost::vertex_index, graph)));
  component.pop_back();
  return component;
}

}  // namespace

std::vector<uint32_t> LockComponents(const OrderHistory& history, TryLocks try_locks) {
  return ComponentsOf(GraphOf(history, try_locks));
}

std::vector<bool> FindLocksOnCycles(const OrderHistory& history, TryLocks try_locks) {
  const LockGraph graph = GraphOf(history, try_locks);
  const std::vector<uint32_t> component = ComponentsOf(graph);
  std::vector<uint32_t> sizes(component.size() + 1);
  for (const uint32_t each : component) ++sizes[each];
  std::vector<bool> is_on_cycle(component.size());
  for (uint32_t lock = 0; lock < component.size(); ++lock) {
    const auto [first, end] = adjacent_vertices(lock, graph);
    is_on_cycle[lock] = sizes[component[lock]] > 1 || std::find(first, end, lock) != end;
  }
  return is_on_cycle;
}

}  // namespace waitgraph
