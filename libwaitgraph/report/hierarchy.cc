#include "libwaitgraph/report/hierarchy.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/paragraphs.h"
#include "libwaitgraph/util/strong_components.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// "stripes[3].mu" and "stripes+120" are of the classes "stripes[].mu" and "stripes".
std::string WithoutIndices(std::string_view name) {
  std::string result;
  int depth = 0;
  const size_t plus = name.find_last_not_of("0123456789");
  const bool has_offset = plus < name.size() - 1 && name[plus] == '+';
  for (const char letter : has_offset ? name.substr(0, plus) : name) {
    if (letter == ']' && depth > 0) --depth;
    if (depth == 0) result += letter;
    if (letter == '[') ++depth;
  }
  return result;
}

std::string FunctionOrFile(const Frame& frame) {
  return frame.function.empty() ? std::string(BaseName(frame.module))
                                : WithoutArguments(ShortFunctionName(frame));
}

// A lock with no name is called after `taker`, a function that takes it.
std::string ClassOf(const Resource& lock, const std::string& taker) {
  if (const std::optional<SourceName>& name = lock.source_name) {
    if (!name->member.empty()) return WithoutIndices(name->member);
    std::string variable = WithoutIndices(name->variable);
    if (name->function.empty()) return variable;
    return variable + " in " + FunctionOrFile({.function = name->function});
  }
  if (!lock.name.empty()) return WithoutIndices(lock.name);
  return fmt::format("{} taken in {}", NounFor(lock), taker);
}

struct Numbered {
  std::map<std::string, uint32_t> numbers;
  std::vector<std::pair<uint32_t, uint32_t>> arrows;  // One for each order.
  std::vector<uint32_t> components;

  explicit Numbered(std::span<const ClassOrder> orders) {
    const auto number_of = [&](const std::string& name) {
      return numbers.try_emplace(name, numbers.size()).first->second;
    };
    for (const ClassOrder& order : orders) {
      const uint32_t outer = number_of(order.outer);
      arrows.emplace_back(outer, number_of(order.inner));
    }
    components = StrongComponents(numbers.size(), arrows);
  }
};

// For each component, those that it reaches through another.
std::map<uint32_t, std::set<uint32_t>> FindIndirect(const Numbered& classes) {
  std::map<uint32_t, std::set<uint32_t>> direct;
  for (const auto& [outer, inner] : classes.arrows) {
    if (classes.components[outer] != classes.components[inner])
      direct[classes.components[outer]].insert(classes.components[inner]);
  }
  std::map<uint32_t, std::set<uint32_t>> indirect;
  for (const auto& [start, successors] : direct) {
    std::vector<uint32_t> pending(successors.begin(), successors.end());
    while (!pending.empty()) {
      const auto further = direct.find(pending.back());
      pending.pop_back();
      if (further == direct.end()) continue;
      for (const uint32_t next : further->second) {
        if (indirect[start].insert(next).second) pending.push_back(next);
      }
    }
  }
  return indirect;
}

}  // namespace

std::vector<ClassOrder> ClassifyOrders(const Snapshot& snapshot) {
  std::map<ResourceId, std::set<std::string>> takers;
  std::set<ResourceId> users_locks;
  const auto note = [&](ResourceId lock, std::optional<StackId> stack) {
    if (const Frame* site = SiteOf(snapshot, stack)) takers[lock].insert(FunctionOrFile(*site));
    if (!stack || IsTakenByUser(snapshot.stacks[*stack])) users_locks.insert(lock);
  };
  const std::vector<OrderEdge>& edges = snapshot.order_cycles.front().edges;
  for (const OrderEdge& edge : edges) {
    note(edge.lock, edge.stack);
    note(edge.held->lock, edge.held->stack);
  }
  const auto class_of = [&](ResourceId lock) {
    return ClassOf(snapshot.resources[lock],
                   takers[lock].empty() ? "unknown code" : *takers[lock].begin());
  };
  std::set<ClassOrder> orders;
  for (const OrderEdge& edge : edges) {
    if (!users_locks.contains(edge.lock) && !users_locks.contains(edge.held->lock)) continue;
    const Frame* site = SiteOf(snapshot, edge.stack);
    orders.insert({class_of(edge.held->lock), class_of(edge.lock),
                   site != nullptr ? FunctionOrFile(*site) + "  " + DescribeLocation(*site) : ""});
  }
  return {orders.begin(), orders.end()};
}

std::vector<bool> FindContradicted(std::span<const ClassOrder> orders) {
  const Numbered classes(orders);
  std::vector<bool> is_contradicted;
  is_contradicted.reserve(orders.size());
  for (const auto& [outer, inner] : classes.arrows)
    is_contradicted.push_back(outer != inner &&
                              classes.components[outer] == classes.components[inner]);
  return is_contradicted;
}

std::string RenderHierarchy(std::span<const ClassOrder> orders) {
  const std::vector<bool> is_contradicted = FindContradicted(orders);
  std::string text;
  for (size_t i = 0; i < orders.size(); ++i) {
    text += ToPrintable(fmt::format("{} -> {}", orders[i].outer, orders[i].inner));
    text += is_contradicted[i] ? "  (in a cycle)\n" : "\n";
  }
  return text;
}

std::map<std::string, std::string> KeysOfClasses(std::span<const ClassOrder> orders) {
  std::map<std::string, std::string> keys;
  for (const auto& [name, number] : Numbered(orders).numbers)
    keys.emplace(name, fmt::format("c{}", number));
  return keys;
}

Graph BuildHierarchyGraph(std::span<const ClassOrder> orders) {
  constexpr size_t kMostWithPlaces = 24;
  const Numbered classes(orders);
  const std::map<std::string, std::string> keys = KeysOfClasses(orders);
  const std::vector<bool> is_contradicted = FindContradicted(orders);
  std::map<uint32_t, std::set<uint32_t>> indirect = FindIndirect(classes);
  Graph graph{.title = {orders.empty() ? "No lock was taken inside another"
                                       : "Each lock is held while those below it are taken"}};
  for (const auto& [name, number] : classes.numbers)
    graph.nodes[keys.at(name)] = {.label = {name}, .shape = Graph::Shape::kLock, .number = number};
  for (size_t i = 0; i < orders.size(); ++i) {
    const auto [outer, inner] = classes.arrows[i];
    if (indirect[classes.components[outer]].contains(classes.components[inner])) continue;
    Graph::Edge& edge = graph.edges.emplace_back(
        Graph::Edge{keys.at(orders[i].outer), keys.at(orders[i].inner), {orders[i].place}});
    if (is_contradicted[i]) edge.emphasis = graph.nodes.at(edge.from).emphasis = Emphasis::kWarning;
  }
  for (Graph::Edge& edge : graph.edges) {
    if (graph.edges.size() > kMostWithPlaces && edge.emphasis == Emphasis::kBackground)
      edge.label.clear();
  }
  return graph;
}

}  // namespace waitgraph
