#include "libwaitgraph/report/dot.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstring>

#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/util/child_exit.h"
#include "libwaitgraph/util/spawn.h"

namespace waitgraph {
namespace {

// Past this, a quick layout is better than a good one.
constexpr size_t kLargeGraph = 300;
constexpr auto kLayoutPatience = std::chrono::seconds(30);

std::string_view AttributesOf(Graph::Shape shape) {
  switch (shape) {
    case Graph::Shape::kThread:
      return R"(shape=box, style="rounded,filled")";
    case Graph::Shape::kProcess:
      return "shape=box3d, style=filled";
    case Graph::Shape::kTask:
      return R"(shape=box, style="rounded,filled,dashed")";
    case Graph::Shape::kSession:
      return "shape=cylinder, style=filled";
    case Graph::Shape::kLock:
      return "shape=ellipse, style=filled";
    case Graph::Shape::kExecutor:
      return "shape=component, style=filled";
    case Graph::Shape::kOther:
      return "shape=hexagon, style=filled";
    case Graph::Shape::kNote:
      break;
  }
  return "shape=note, style=filled, fontsize=9";
}

struct Look {
  std::string_view name;
  std::string_view line;
  std::string_view fill;
  double width;
};

Look LookOf(Emphasis emphasis) {
  if (emphasis == Emphasis::kError) return {"error", "#c62828", "#ffebee", 2.4};
  if (emphasis == Emphasis::kWarning) return {"warning", "#b25e00", "#fff3e0", 1.8};
  return {"background", "#607d8b", "#f5f7f8", 1.0};
}

// Graphviz gives a meaning to backslashes and to HTML entities in a label.
std::string Quoted(const std::vector<std::string>& lines) {
  std::vector<std::string> escaped;
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    escaped.push_back(
        absl::StrReplaceAll(ToPrintable(line), {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}}));
  }
  return fmt::format("\"{}\"", fmt::join(escaped, "\\n"));
}

// Null if it had to be killed.
std::optional<int> AwaitLayout(pid_t pid) {
  const std::optional<int> status =
      AwaitChildExit(pid, std::chrono::steady_clock::now() + kLayoutPatience);
  if (!status) {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
  return status;
}

}  // namespace

std::string RenderDot(const Snapshot& snapshot, const Graph& graph, GraphTitle title) {
  std::string dot = fmt::format(
      "digraph waitgraph {{\n"
      "  graph [label={}, labelloc=t, fontname=Helvetica, fontsize=14, nodesep=0.6, pad=0.2{}];\n"
      "  node [fontname=Helvetica, fontsize=11];\n"
      "  edge [fontname=Helvetica, fontsize=9];\n",
      title == GraphTitle::kDrawn ? Quoted(graph.title) : Quoted({}),
      graph.edges.size() > kLargeGraph ? ", splines=line, nslimit=1, mclimit=0.2" : "");
  std::map<std::string, std::string> bodies;
  for (const auto& [key, node] : graph.nodes) {
    const Look look = LookOf(node.emphasis);
    bodies[DescribeProcess(snapshot, node.process)] += fmt::format(
        "    {0} [id={0}, class={1}, label={2}, {3}, color=\"{4}\", fillcolor=\"{5}\", "
        "penwidth={6}];\n",
        key, look.name, Quoted(node.label), AttributesOf(node.shape), look.line, look.fill,
        look.width);
  }
  for (size_t number = 0; const auto& [process, body] : bodies) {
    dot += bodies.size() == 1 ? body
                              : fmt::format(
                                    "  subgraph cluster_{} {{\n    label={}; fontsize=11; "
                                    "color=\"#b0bec5\";\n{}  }}\n",
                                    number++, Quoted({process}), body);
  }
  for (size_t number = 0; const Graph::Edge& edge : graph.edges) {
    std::vector<std::string> label = edge.label;
    for (std::string& line : label) line = fmt::format(" {} ", line);
    const Look look = LookOf(edge.emphasis);
    dot += fmt::format(
        "  {} -> {} [id=e{}, class={}, label={}, color=\"{}\", fontcolor=\"#263238\", penwidth={}, "
        "style={}];\n",
        edge.from, edge.to, number++, look.name, Quoted(label), look.line, look.width,
        edge.is_tentative ? "dashed" : "solid");
  }
  return dot + "}\n";
}

absl::StatusOr<std::string> RenderSvg(const Snapshot& snapshot, const Graph& graph,
                                      GraphTitle title) {
  const UniqueFd input = MemoryFile(RenderDot(snapshot, graph, title));
  const UniqueFd output = MemoryFile("");
  const UniqueFd warnings = MemoryFile("");
  const std::optional<pid_t> pid =
      Spawn({"dot", "-Tsvg"}, {input.get(), output.get(), warnings.get()});
  if (!pid) {
    return absl::NotFoundError(
        fmt::format("cannot run Graphviz's dot to draw the graph ({}); install the package "
                    "graphviz, or save a .dot file instead",
                    std::strerror(errno)));
  }
  const std::optional<int> status = AwaitLayout(*pid);
  std::string svg = ReadFile(fmt::format("/proc/self/fd/{}", output.get())).value_or("");
  if (status == 0 && svg.find("<svg") != std::string::npos) return svg;
  return absl::UnavailableError(
      fmt::format("Graphviz {}; save a .dot file instead, and try sfdp on that",
                  status ? "could not draw the graph" : "took over 30 s to draw the graph"));
}

}  // namespace waitgraph
