// The graph in Graphviz's language, and laid out by Graphviz.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "libwaitgraph/report/graph.h"

namespace waitgraph {

enum class GraphTitle { kDrawn, kLeftOut };

// A node's id is its key, and an edge's is "e" and its position.
std::string RenderDot(const Snapshot& snapshot, const Graph& graph,
                      GraphTitle title = GraphTitle::kDrawn);

// Fails if Graphviz is missing or takes too long.
absl::StatusOr<std::string> RenderSvg(const Snapshot& snapshot, const Graph& graph,
                                      GraphTitle title = GraphTitle::kDrawn);

}  // namespace waitgraph
