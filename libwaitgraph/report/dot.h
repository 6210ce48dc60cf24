// The graph in Graphviz's language, and laid out by Graphviz.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>

#include "libwaitgraph/report/graph.h"

namespace waitgraph {

// A node's id is its key, and an edge's is "e" and its position. Each starts with `id_prefix`.
std::string RenderDot(const Snapshot& snapshot, const Graph& graph,
                      std::string_view id_prefix = "");

// These fail if Graphviz is missing or takes too long.
absl::StatusOr<std::string> RenderSvg(const Snapshot& snapshot, const Graph& graph);

// An <svg> element for each, with ids that are unique among them.
absl::StatusOr<std::vector<std::string>> RenderSvgElements(const Snapshot& snapshot,
                                                           std::span<const Graph> graphs);

}  // namespace waitgraph
