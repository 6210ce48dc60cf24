// The core of the analysis, on opaque node numbers: which nodes can never go on, and which of those
// are the cause. Time is linear in nodes and edges for each level at which knots nest.
#pragma once

#include <cstdint>
#include <vector>

namespace waitgraph {

// A node can go on once all of its successors can, or any one of them if `needs_any`. So a node
// with no successors can go on, unless it needs any.
struct NeedGraph {
  struct Node {
    bool needs_any = false;
    std::vector<uint32_t> successors;
  };
  std::vector<Node> nodes;
};

struct Knot {
  // Strongly connected, and stuck even if every other node could go on. Sorted.
  std::vector<uint32_t> members;
  // Stuck, but only because of some knot. Each is listed with one of the nearest.
  std::vector<uint32_t> behind;
};

// Sorted by their first member.
std::vector<Knot> FindKnots(const NeedGraph& graph);

}  // namespace waitgraph
