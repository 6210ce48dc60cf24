#include "libwaitgraph/util/strong_components.h"

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>

namespace waitgraph {

std::vector<uint32_t> StrongComponents(size_t node_count,
                                       const std::vector<std::pair<uint32_t, uint32_t>>& edges) {
  using Graph =
      boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                         boost::no_property, uint32_t>;
  // In a graph of waits, most nodes have no edge, and the search is slow to start at each.
  constexpr uint32_t kAlone = UINT32_MAX;
  std::vector<uint32_t> component(node_count, kAlone);
  uint32_t count = 0;
  const auto number = [&](uint32_t node) {
    return component[node] != kAlone ? component[node] : component[node] = count++;
  };
  std::vector<std::pair<uint32_t, uint32_t>> numbered;
  numbered.reserve(edges.size());
  for (const auto& [from, to] : edges) numbered.emplace_back(number(from), number(to));
  const Graph graph(boost::edges_are_unsorted_multi_pass, numbered.begin(), numbered.end(), count);
  std::vector<uint32_t> found(count);
  boost::strong_components(
      graph, boost::make_iterator_property_map(found.begin(), get(boost::vertex_index, graph)));
  for (uint32_t& each : component) each = each != kAlone ? found[each] : count++;
  return component;
}

}  // namespace waitgraph
