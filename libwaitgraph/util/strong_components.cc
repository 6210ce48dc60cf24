#include "libwaitgraph/util/strong_components.h"

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>

namespace waitgraph {

std::vector<uint32_t> StrongComponents(size_t node_count,
                                       const std::vector<std::pair<uint32_t, uint32_t>>& edges) {
  using Graph =
      boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                         boost::no_property, uint32_t>;
  const Graph graph(boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(),
                    static_cast<uint32_t>(node_count));
  std::vector<uint32_t> component(node_count);
  boost::strong_components(
      graph, boost::make_iterator_property_map(component.begin(), get(boost::vertex_index, graph)));
  return component;
}

}  // namespace waitgraph
