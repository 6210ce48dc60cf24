#include "libwaitgraph/report/dot.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include <algorithm>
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
constexpr size_t kTitleWidth = 100;
constexpr size_t kNodeWidth = 30;
constexpr size_t kNoteWidth = 60;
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
  return "shape=note, style=filled, fontsize=10";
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
std::string Quoted(const std::vector<std::string>& lines, size_t width = SIZE_MAX) {
  std::vector<std::string> escaped;
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    for (const std::string& part :
         line.size() > width ? Wrapped(line, width, width) : std::vector{line}) {
      escaped.push_back(
          absl::StrReplaceAll(ToPrintable(part), {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}}));
    }
  }
  return fmt::format("\"{}\"", fmt::join(escaped, "\\n"));
}

std::string Cluster(const std::string& name, const std::vector<std::string>& title,
                    const std::string& body) {
  return fmt::format(
      "  subgraph cluster_{0} {{\n    id=cluster_{0}; label={1}; fontsize=12; "
      "color=\"#b0bec5\";\n{2}  }}\n",
      name, Quoted(title, kNoteWidth), body);
}

// Writes one graph's nodes and edges. The prefixes keep them apart from those of other graphs.
class BodyWriter {
 public:
  BodyWriter(const Snapshot& snapshot, const Graph& graph, std::string name_prefix,
             std::string_view id_prefix)
      : snapshot_(snapshot),
        graph_(graph),
        names_(std::move(name_prefix)),
        ids_(std::string(id_prefix) + names_) {
    for (const auto& [key, node] : graph.nodes) keys_.push_back(key);
    std::ranges::sort(keys_, {},
                      [&](const std::string& key) { return graph.nodes.at(key).number; });
  }

  std::string Write() const { return Nodes() + Edges(); }

  // Edges that nobody sees, which put `other` underneath this one.
  std::string PlaceAbove(const BodyWriter& other) const {
    std::string dot;
    if (other.keys_.empty()) return dot;
    for (const std::string& key : keys_) {
      dot += fmt::format("  {}{} -> {}{} [style=invis, weight=0];\n", names_, key, other.names_,
                         other.keys_.front());
    }
    return dot;
  }

 private:
  std::string Nodes() const {
    std::map<std::string, std::string> bodies;
    for (const std::string& key : keys_) {
      const Graph::Node& node = graph_.nodes.at(key);
      const Look look = LookOf(node.emphasis);
      bodies[node.process ? DescribeProcess(snapshot_, *node.process) : ""] += fmt::format(
          "    {0}{2} [id={1}{2}, class={3}, label={4}, {5}, color=\"{6}\", fillcolor=\"{7}\", "
          "penwidth={8}];\n",
          names_, ids_, key, look.name,
          Quoted(node.label, node.shape == Graph::Shape::kNote ? kNoteWidth : kNodeWidth),
          AttributesOf(node.shape), look.line, look.fill, look.width);
    }
    std::string dot = std::move(bodies[""]);
    bodies.erase("");
    if (bodies.size() <= 1) {
      if (!bodies.empty()) dot += bodies.begin()->second;
      for (const std::vector<std::string>& row : graph_.rows)
        dot += fmt::format("  {{ rank=same; {}{} }}\n", names_, fmt::join(row, "; " + names_));
      return dot;
    }
    for (size_t number = 0; const auto& [process, body] : bodies)
      dot += Cluster(fmt::format("{}{}", ids_, number++), {process}, body);
    return dot;
  }

  std::string Edges() const {
    std::string dot;
    for (size_t number = 0; const Graph::Edge& edge : graph_.edges) {
      std::vector<std::string> label = edge.label;
      for (std::string& line : label) line = fmt::format(" {} ", line);
      const Look look = LookOf(edge.emphasis);
      dot += fmt::format(
          "  {0}{1} -> {0}{2} [id={3}e{4}, class={5}, label={6}, color=\"{7}\", "
          "fontcolor=\"#263238\", penwidth={8}, style={9}];\n",
          names_, edge.from, edge.to, ids_, number++, look.name, Quoted(label, kNoteWidth),
          look.line, look.width, edge.is_tentative ? "dashed" : "solid");
    }
    return dot;
  }

  const Snapshot& snapshot_;
  const Graph& graph_;
  std::string names_;
  std::string ids_;
  std::vector<std::string> keys_;
};

// Graphviz 2.43 can pack graphs in a grid too, but then drops their edges' labels.
std::string WritePanels(const Snapshot& snapshot, std::span<const Graph> panels) {
  const size_t columns = panels.size() > 4 ? 3 : 2;
  std::vector<BodyWriter> writers;
  writers.reserve(panels.size());
  std::string dot;
  for (size_t i = 0; i < panels.size(); ++i) {
    const std::string name = fmt::format("p{}_", i);
    dot +=
        Cluster(name, panels[i].title, writers.emplace_back(snapshot, panels[i], name, "").Write());
    if (i >= columns) dot += writers[i - columns].PlaceAbove(writers[i]);
  }
  return dot;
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

absl::StatusOr<std::string> LayOut(const std::string& dot) {
  const UniqueFd input = MemoryFile(dot);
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

}  // namespace

std::string RenderDot(const Snapshot& snapshot, const Graph& graph, std::string_view id_prefix) {
  return fmt::format(
      "digraph waitgraph {{\n"
      "  graph [id={}whole, label={}, labelloc=t, fontname=Helvetica, fontsize=14, nodesep=0.3, "
      "ranksep=0.3, pad=0.2{}];\n"
      "  node [fontname=Helvetica, fontsize=11];\n"
      "  edge [fontname=Helvetica, fontsize=10];\n"
      "{}{}}}\n",
      id_prefix, Quoted(graph.title, kTitleWidth),
      graph.edges.size() > kLargeGraph ? ", splines=line, nslimit=1, mclimit=0.2" : "",
      BodyWriter(snapshot, graph, "", id_prefix).Write(), WritePanels(snapshot, graph.panels));
}

absl::StatusOr<std::string> RenderSvg(const Snapshot& snapshot, const Graph& graph) {
  return LayOut(RenderDot(snapshot, graph));
}

absl::StatusOr<std::vector<std::string>> RenderSvgElements(const Snapshot& snapshot,
                                                           std::span<const Graph> graphs) {
  if (graphs.empty()) return std::vector<std::string>();
  std::string dot;
  for (size_t i = 0; i < graphs.size(); ++i)
    dot += RenderDot(snapshot, graphs[i], fmt::format("g{}", i));
  const absl::StatusOr<std::string> files = LayOut(dot);
  if (!files.ok()) return files.status();
  std::vector<std::string> elements;
  constexpr std::string_view kEnd = "</svg>";
  for (size_t at = 0; (at = files->find("<svg", at)) != std::string::npos; ++at)
    elements.push_back(files->substr(at, files->find(kEnd, at) + kEnd.size() - at));
  elements.resize(graphs.size());
  return elements;
}

}  // namespace waitgraph
