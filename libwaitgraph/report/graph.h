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

  struct CaptionedStack {
    std::string caption;
    std::optional<StackId> stack;
  };

  struct Node {
    ProcessId process{};
    std::vector<std::string> label;
    Shape shape = Shape::kOther;
    Emphasis emphasis = Emphasis::kBackground;
    std::vector<CaptionedStack> stacks;  // Those that no edge has.
  };

  struct Edge {
    std::string from;
    std::string to;
    std::vector<std::string> label;
    Emphasis emphasis = Emphasis::kBackground;
    bool is_tentative = false;
    std::optional<StackId> stack;
  };

  std::vector<std::string> title;
  std::map<std::string, Node> nodes;  // By a key of letters and digits.
  std::vector<Edge> edges;
};

Graph BuildGraph(const Report& report, const RenderOptions& options);

}  // namespace waitgraph
