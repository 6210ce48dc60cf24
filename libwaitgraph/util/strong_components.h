// Which nodes of a graph lie on cycles together, in linear time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace waitgraph {

// A number below `node_count` for each node, equal for two nodes exactly if each can reach the
// other.
std::vector<uint32_t> StrongComponents(size_t node_count,
                                       const std::vector<std::pair<uint32_t, uint32_t>>& edges);

}  // namespace waitgraph
