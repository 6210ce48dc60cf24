// Makes a graph small enough to be read at a glance.
#pragma once

#include "libwaitgraph/report/graph.h"

namespace waitgraph {

// Nodes with like edges become one, with a count. What is still too much gives way to a note, in
// the order of the explanation. A small graph stays as it is.
void FoldGraph(const Snapshot& snapshot, Graph& graph);

}  // namespace waitgraph
