// What a report's graph shows, apart from how it is drawn.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/render_options.h"

namespace waitgraph {

// In rising order, so that the strongest use of a node decides its look.
enum class Emphasis { kBackground, kWarning, kError };

struct Graph {
  enum class Shape { kThread, kProcess, kTask, kSession, kLock, kExecutor, kOther, kNote };

  struct Node {
    std::optional<ProcessId> process;
    std::vector<std::string> label;
    Shape shape = Shape::kOther;
    Emphasis emphasis = Emphasis::kBackground;
    std::vector<ActorId> actors;  // Those that it stands for.
    size_t number = 0;            // In the order of the explanation.
  };

  struct Edge {
    std::string from;
    std::string to;
    std::vector<std::string> label;
    Emphasis emphasis = Emphasis::kBackground;
    bool is_tentative = false;
  };

  std::vector<std::string> title;
  std::map<std::string, Node> nodes;  // By a key of letters and digits.
  std::vector<Edge> edges;
  std::vector<std::vector<std::string>> rows;  // Keys of nodes that belong side by side.
  std::vector<Graph> panels;                   // Drawn apart, each under its title.
};

std::string NodeKeyOf(ActorId actor);
std::string NodeKeyOf(ResourceId resource);
std::string IdleKeyOf(ProcessId process);

Graph BuildGraph(const Report& report, const RenderOptions& options);

// Of one part of a report.
Graph BuildGraph(const Snapshot& snapshot, const Finding& finding, const RenderOptions& options);
Graph BuildGraphOfChains(const Report& report, const RenderOptions& options);

}  // namespace waitgraph
