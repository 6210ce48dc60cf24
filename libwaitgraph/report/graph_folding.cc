#include "libwaitgraph/report/graph_folding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/paragraphs.h"
#include "libwaitgraph/util/strong_components.h"

namespace waitgraph {
namespace {

constexpr size_t kSmallGraph = 11;
constexpr size_t kLeastAlike = 3;
constexpr size_t kMostInOnePart = 13;
constexpr size_t kMostNodes = 30;
constexpr size_t kMostParallelEdges = 2;
constexpr size_t kLongRing = 6;

using Keys = std::vector<std::string>;
using Renaming = std::map<std::string, std::string>;

Keys KeysByImportance(const Graph& graph) {
  Keys keys;
  for (const auto& [key, node] : graph.nodes) keys.push_back(key);
  std::ranges::sort(keys, [&](const std::string& one, const std::string& other) {
    const Graph::Node& first = graph.nodes.at(one);
    const Graph::Node& second = graph.nodes.at(other);
    return std::tie(second.emphasis, first.number) < std::tie(first.emphasis, second.number);
  });
  return keys;
}

enum class Direction { kFollowed, kIgnored };

// The sets of nodes that reach each other, in the order of their most important.
std::vector<Keys> PartsOf(const Graph& graph, Direction direction) {
  const Keys keys = KeysByImportance(graph);
  std::map<std::string, uint32_t> numbers;
  for (const std::string& key : keys) numbers.emplace(key, numbers.size());
  std::vector<std::pair<uint32_t, uint32_t>> arrows;
  for (const Graph::Edge& edge : graph.edges) {
    arrows.emplace_back(numbers.at(edge.from), numbers.at(edge.to));
    if (direction == Direction::kIgnored)
      arrows.emplace_back(numbers.at(edge.to), numbers.at(edge.from));
  }
  const std::vector<uint32_t> components = StrongComponents(keys.size(), arrows);
  std::vector<Keys> parts;
  std::map<uint32_t, size_t> positions;
  for (size_t i = 0; i < keys.size(); ++i) {
    const size_t position = positions.try_emplace(components[i], parts.size()).first->second;
    if (position == parts.size()) parts.emplace_back();
    parts[position].push_back(keys[i]);
  }
  return parts;
}

// Each node of `merged` gives its edges to the one that it maps to, and is gone.
void Redirect(Graph& graph, const Renaming& merged) {
  for (const auto& [key, heir] : merged) {
    std::optional<ProcessId>& process = graph.nodes.at(heir).process;
    if (process != graph.nodes.at(key).process) process.reset();
    graph.nodes.erase(key);
  }
  std::map<std::pair<std::string, std::string>, std::set<Keys>> labels;
  for (Graph::Edge& edge : std::exchange(graph.edges, {})) {
    for (std::string* end : {&edge.from, &edge.to}) {
      if (const auto heir = merged.find(*end); heir != merged.end()) *end = heir->second;
    }
    const bool is_at_note = graph.nodes.at(edge.from).shape == Graph::Shape::kNote ||
                            graph.nodes.at(edge.to).shape == Graph::Shape::kNote;
    if (is_at_note && edge.from == edge.to) continue;
    std::set<Keys>& known = labels[{edge.from, edge.to}];
    if (known.size() < (is_at_note ? 1 : kMostParallelEdges) && known.insert(edge.label).second)
      graph.edges.push_back(std::move(edge));
  }
}

// A node is known by what it waits for or is held at, and otherwise by what waits for it.
std::vector<Keys> SortByLikeness(const Graph& graph) {
  std::map<std::string, std::set<Keys>> leaving;
  std::map<std::string, std::set<Keys>> arriving;
  for (const Graph::Edge& edge : graph.edges) {
    if (edge.emphasis == graph.nodes.at(edge.from).emphasis) leaving[edge.from].insert(edge.label);
    arriving[edge.to].insert(edge.label);
  }
  std::map<std::tuple<Graph::Shape, Emphasis, Keys, std::set<Keys>>, Keys> classes;
  for (const std::string& key : KeysByImportance(graph)) {
    const Graph::Node& node = graph.nodes.at(key);
    if (node.shape == Graph::Shape::kNote) continue;
    classes[{node.shape, node.emphasis, Keys(node.label.begin() + 1, node.label.end()),
             leaving.contains(key) ? leaving[key] : arriving[key]}]
        .push_back(key);
  }
  std::vector<Keys> sorted;
  sorted.reserve(classes.size());
  for (auto& [likeness, keys] : classes) sorted.push_back(std::move(keys));
  return sorted;
}

std::set<std::string> NodesOnCycles(const Graph& graph) {
  std::set<std::string> keys;
  for (const Keys& part : PartsOf(graph, Direction::kFollowed)) {
    if (part.size() > 1) keys.insert(part.begin(), part.end());
  }
  return keys;
}

void MergeLikeNodes(const Snapshot& snapshot, Graph& graph) {
  const std::set<std::string> on_cycles = NodesOnCycles(graph);
  Renaming merged;
  for (const Keys& alike : SortByLikeness(graph)) {
    if (alike.size() < kLeastAlike) continue;
    Graph::Node& first = graph.nodes.at(alike.front());
    for (const std::string& key : std::span(alike).subspan(1)) {
      std::ranges::copy(graph.nodes.at(key).actors, std::back_inserter(first.actors));
      merged.emplace(key, alike.front());
    }
    if (first.actors.empty()) {
      first.label.push_back(fmt::format("and {} more like it", alike.size() - 1));
    } else {
      first.label.front() = DescribeGroup(snapshot, first.actors);
    }
  }
  Redirect(graph, merged);
  for (const std::string& key : NodesOnCycles(graph)) {
    Graph::Node& node = graph.nodes.at(key);
    if (!on_cycles.contains(key) && !node.actors.empty())
      node.label.emplace_back("in a chain, not a ring");
  }
}

// The first of `rest` becomes the note, so that its key still leads to the text.
void ReplaceWithNote(const Snapshot& snapshot, Graph& graph, std::span<const std::string> rest) {
  std::vector<ActorId> actors;
  Renaming merged;
  for (const std::string& key : rest) {
    std::ranges::copy(graph.nodes.at(key).actors, std::back_inserter(actors));
    if (key != rest.front()) merged.emplace(key, rest.front());
  }
  Graph::Node& note = graph.nodes.at(rest.front());
  note.shape = Graph::Shape::kNote;
  note.label = {
      actors.empty() ? Counted(rest.size(), "more node") : CountActors(snapshot, actors) + " more",
      "--full draws them"};
  note.actors = std::move(actors);
  Redirect(graph, merged);
}

void LeaveOutExcess(const Snapshot& snapshot, Graph& graph) {
  Keys excess;
  size_t count = 0;
  for (const Keys& part : PartsOf(graph, Direction::kIgnored)) {
    count += std::min(part.size(), kMostInOnePart);
    if (count > kMostNodes) {
      excess.insert(excess.end(), part.begin(), part.end());
    } else if (part.size() > kMostInOnePart) {
      ReplaceWithNote(snapshot, graph, std::span(part).subspan(kMostInOnePart - 1));
    }
  }
  if (excess.size() > 1) ReplaceWithNote(snapshot, graph, excess);
}

// A ring is laid out as one column, unless the nodes at each distance from its first share a row.
void BendRing(Graph& graph, const Keys& ring) {
  std::set<std::string> unplaced(ring.begin() + 1, ring.end());
  for (Keys row{ring.front()}; !unplaced.empty(); graph.rows.push_back(row)) {
    const Keys last = std::exchange(row, {});
    for (const Graph::Edge& edge : graph.edges) {
      if (std::ranges::count(last, edge.from) > 0 && unplaced.erase(edge.to) > 0)
        row.push_back(edge.to);
      if (std::ranges::count(last, edge.to) > 0 && unplaced.erase(edge.from) > 0)
        row.push_back(edge.from);
    }
  }
}

}  // namespace

void FoldGraph(const Snapshot& snapshot, Graph& graph) {
  if (graph.nodes.size() > kSmallGraph) {
    MergeLikeNodes(snapshot, graph);
    LeaveOutExcess(snapshot, graph);
  }
  for (const Keys& part : PartsOf(graph, Direction::kFollowed)) {
    if (part.size() >= kLongRing) BendRing(graph, part);
  }
}

}  // namespace waitgraph
