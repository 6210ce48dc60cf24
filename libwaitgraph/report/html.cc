#include "libwaitgraph/report/html.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/dot.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/folding.h"
#include "libwaitgraph/report/narration.h"
#include "libwaitgraph/report/objects.h"
#include "libwaitgraph/report/recipes.h"
#include "libwaitgraph/report/sentences.h"
#include "libwaitgraph/report/source_lines.h"
#include "page.h"

namespace waitgraph {
namespace {

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(ToPrintable(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

// Every piece of users' text goes through this or Escaped.
std::string Element(std::string_view tag, std::string_view style, std::string_view text) {
  return fmt::format("<{0} class=\"{1}\">{2}</{0}>", tag, style, Escaped(text));
}

enum class Source { kFolded, kShown };

class HtmlWriter {
 public:
  HtmlWriter(const Snapshot& snapshot, const RenderOptions& options)
      : snapshot_(snapshot), options_(options) {}

  std::string FindingCard(const Finding& finding, bool is_ruled_out) {
    std::string html = fmt::format("<article class=\"card {}\">",
                                   is_ruled_out ? "background" : NameOf(finding.severity));
    html += Element("p", "tags",
                    fmt::format("{} · {} · {}", is_ruled_out ? "ruled out" : KindNameOf(finding),
                                DescribeCertainty(finding), finding.fingerprint));
    html += Element("h2", "", Headline(finding));
    if (!finding.tests.empty())
      html += Element("p", "", "In test " + JoinWords(finding.tests, SIZE_MAX));
    html += Facts(finding.facts);
    for (const ObjectId object : finding.objects) html += Timeline(snapshot_.objects[object]);
    for (const Paragraph& group : GroupParagraphs(snapshot_, finding.blocked)) {
      html += Element("p", "aside",
                      fmt::format("Also blocked: {}, {}.", DescribeGroup(snapshot_, group.actors),
                                  DescribeBlocked(snapshot_, group)));
    }
    for (const std::string& remark : Remarks(snapshot_, finding)) html += Element("p", "", remark);
    if (!finding.advice.empty()) html += Element("p", "fix", "Fix: " + finding.advice);
    if (!finding.recipe.empty()) {
      html += Element("p", "recipe", DescribeReplays(finding));
      for (const std::string& step : finding.recipe_steps) html += Element("p", "recipe", step);
      html += Element("code", "recipe", ReplayCommand(finding, options_.command));
    }
    return html + "</article>\n";
  }

  std::string Facts(std::span<const Fact> facts) {
    const bool spans_processes = SpansProcesses(snapshot_, facts);
    std::string html;
    for (const Paragraph& paragraph : GroupParagraphs(snapshot_, facts)) {
      const Fact& head = paragraph.facts.front();
      html +=
          "<div class=\"step\">" + Element("h3", "",
                                           DescribeSubject(snapshot_, paragraph, spans_processes) +
                                               " " + DescribeHead(snapshot_, paragraph));
      html += Frames(head.stack, Source::kFolded, RoleOf(snapshot_, head));
      if (const std::string& query = snapshot_.actors[head.actor].query; !query.empty())
        html += Element("pre", "", query);
      for (const Fact& fact : paragraph.facts.subspan(1)) {
        html += Element("p", "", DescribeDetail(snapshot_, paragraph, fact)) +
                Frames(fact.stack, Source::kFolded, RoleOf(snapshot_, fact));
      }
      html += "</div>\n";
    }
    return html;
  }

  std::string Shutdown(const TrackedObject& object) {
    std::string html = "<div class=\"step\">" + Timeline(object);
    for (const std::string& obstacle : DescribeObstacles(snapshot_, object))
      html += Element("p", "", "Waits for " + obstacle);
    return html + "</div>\n";
  }

  // What a click on each node and edge shows.
  std::string Details(const Graph& graph) {
    std::string html;
    for (const auto& [key, node] : graph.nodes) {
      html += fmt::format("<section hidden data-for=\"{}\">", key) +
              Element("h2", "", node.label.front());
      html += Element("p", "aside", DescribeProcess(snapshot_, node.process));
      for (const auto& [caption, stack] : node.stacks)
        html += Element("h3", "", caption) + Frames(stack, Source::kShown);
      html += "</section>\n";
    }
    for (size_t number = 0; const Graph::Edge& edge : graph.edges) {
      html += fmt::format(R"(<section hidden data-for="e{}" data-from="{}" data-to="{}">)",
                          number++, edge.from, edge.to);
      html += Element("h3", "",
                      fmt::format("{} → {} → {}{}", graph.nodes.at(edge.from).label.front(),
                                  edge.label.front(), graph.nodes.at(edge.to).label.front(),
                                  edge.is_tentative ? " (inferred)" : ""));
      html += Frames(edge.stack, Source::kShown) + "</section>\n";
    }
    return html;
  }

 private:
  std::string Timeline(const TrackedObject& object) {
    std::string html = Element("h3", "", DescribeObject(object)) + "<ol class=\"timeline\">";
    for (const Moment& moment : object.timeline) {
      html += "<li><details><summary>" + Element("time", "", DescribeElapsed(moment));
      html += Escaped(fmt::format("{} on {}", DescribeTransition(moment),
                                  DescribeActor(snapshot_, moment.actor)));
      html += "</summary>" + Frames(moment.stack, Source::kFolded) + "</details></li>";
    }
    return html + "</ol>\n";
  }

  std::string Excerpt(const Frame& frame) {
    std::string html;
    for (const auto& [number, text] : sources_.Around(frame)) {
      html += Element(number == frame.line ? "mark" : "span", "",
                      fmt::format("{:>5}  {}", number, text));
    }
    return html.empty() ? html : "<pre>" + html + "</pre>";
  }

  std::string Frames(std::optional<StackId> id, Source source, StackRole role = StackRole::kPast) {
    if (!id) return "";
    const Stack& stack = snapshot_.stacks[*id];
    const Frame* site = SiteOf(snapshot_, id);
    std::string html = "<div class=\"stack\">";
    const std::vector<FoldedFrame> shown =
        Fold(stack, role, options_.all_frames || site == nullptr);
    for (const FoldedFrame& each : shown) {
      const Frame& frame = *each.frame;
      if (each.follows_signal) html += Element("div", "aside", kSignalMark);
      const std::string line = Element("span", "function", ShortFunctionName(frame)) +
                               Element("span", "place", DescribeLocation(frame));
      const std::string tip =
          Escaped(frame.function + " in " + (frame.file.empty() ? frame.module : frame.file));
      const std::string excerpt = frame.is_library ? "" : Excerpt(frame);
      html +=
          excerpt.empty()
              ? fmt::format(R"(<div class="frame" title="{}">{}</div>)", tip, line)
              : fmt::format(
                    R"(<details{}><summary class="frame" title="{}">{}</summary>{}</details>)",
                    source == Source::kShown && &frame == site ? " open" : "", tip, line, excerpt);
    }
    return html + Element("div", "aside", CaveatOf(stack, shown.size())) + "</div>";
  }

  const Snapshot& snapshot_;
  const RenderOptions& options_;
  SourceLines sources_;
};

std::string Card(std::string_view title, const std::string& body) {
  return body.empty() ? body
                      : fmt::format("<article class=\"card list\">{}{}</article>\n",
                                    Element("h2", "", title), body);
}

}  // namespace

std::string RenderHtml(const Report& report, const Graph& graph, const RenderOptions& options) {
  const Snapshot& snapshot = report.snapshot;
  HtmlWriter writer(snapshot, options);
  std::string cards;
  if (!report.overview.empty()) cards = Card("Overview", Element("p", "step", report.overview));
  for (const Finding& finding : report.findings) cards += writer.FindingCard(finding, false);
  for (const Finding& hint : report.hints) cards += writer.FindingCard(hint, false);
  std::string notes;
  for (const std::string& note : DescribeBlindSpots(snapshot)) notes += Element("p", "step", note);
  for (const std::string& line : DescribeSuppressions(report)) notes += Element("p", "step", line);
  cards += Card("Notes", notes);
  std::string shutdowns;
  for (const ObjectId object : report.shutdowns)
    shutdowns += writer.Shutdown(snapshot.objects[object]);
  cards += Card("In the middle of shutdown", shutdowns);
  cards += Card(report.findings.empty() ? "Threads" : "Other threads", writer.Facts(report.chains));
  for (const Finding& cycle : report.ruled_out) cards += writer.FindingCard(cycle, true);

  const absl::StatusOr<std::string> svg = RenderSvg(snapshot, graph, GraphTitle::kLeftOut);
  const std::string picture =
      svg.ok() ? svg->substr(svg->find("<svg"))
               : Element("p", "aside", std::string(svg.status().message()) + ".");
  // One pass, so that nothing in a report is taken for a placeholder.
  return absl::StrReplaceAll(kPageHtml, {{"%STYLE%", kPageCss},
                                         {"%SCRIPT%", kPageJs},
                                         {"%VERDICT%", Escaped(DescribeVerdict(report))},
                                         {"%CARDS%", cards},
                                         {"%GRAPH%", picture},
                                         {"%DETAILS%", writer.Details(graph)}});
}

}  // namespace waitgraph
