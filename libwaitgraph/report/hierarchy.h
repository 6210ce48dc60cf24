// The order between classes of lock, such as every Shard::rows_mu_.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/graph.h"

namespace waitgraph {

// From the edges of its order cycles, but for those between two locks of installed libraries.
std::vector<ClassOrder> ClassifyOrders(const Snapshot& snapshot);

// A line for each order. It has nothing that changes when code only moves.
std::string RenderHierarchy(std::span<const ClassOrder> orders);

// For each order, whether others lead back from its inner class to its outer one.
std::vector<bool> FindContradicted(std::span<const ClassOrder> orders);

// Without the orders that follow from others.
Graph BuildHierarchyGraph(std::span<const ClassOrder> orders);

// The keys of its nodes, by class.
std::map<std::string, std::string> KeysOfClasses(std::span<const ClassOrder> orders);

}  // namespace waitgraph
