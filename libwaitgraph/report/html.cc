#include "libwaitgraph/report/html.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/dot.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/hierarchy.h"
#include "libwaitgraph/report/html_cards.h"
#include "libwaitgraph/report/recipes.h"
#include "libwaitgraph/report/sentences.h"
#include "page.h"

namespace waitgraph {
namespace {

// What the page shows at one time.
struct View {
  std::string id;
  std::string_view group;  // Its heading in the list of views.
  std::string_view style = "background";
  std::string name;  // These two are in that list.
  std::string gist;
  std::string tags;
  std::string title;
  std::string html;
  Graph graph;
};

std::string ListUnder(std::string_view heading, std::span<const std::string> lines) {
  if (lines.empty()) return "";
  std::string html = Element("h3", "", heading) + "<ul>";
  for (const std::string& line : lines) html += Element("li", "", line);
  return html + "</ul>";
}

View Overview(const Report& report) {
  std::vector<BlindSpot> gaps;
  std::vector<BlindSpot> remarks;
  for (const BlindSpot& spot : report.snapshot.blind_spots)
    (IsGap(spot) ? gaps : remarks).push_back(spot);
  const std::vector<std::string> unseen = DescribeBlindSpots(gaps);
  std::string html = Element("p", "", DescribeWatched(report)) + Element("p", "", report.overview);
  if (report.search) html += Element("p", "", "Provoked: " + DescribeSearch(*report.search));
  if (report.findings.empty() && unseen.empty())
    html += Element("p", "fix", "The verdict is clean: nothing was found, and no gap is known.");
  if (!report.hints.empty()) html += Element("p", "", "Hints fail nothing, but are worth a look.");
  html += ListUnder("What could not be seen", unseen) +
          ListUnder("Notes", DescribeBlindSpots(remarks)) +
          ListUnder("Suppressions", DescribeSuppressions(report));
  return {.id = "overview",
          .style = unseen.empty() ? "background" : "warning",
          .name = "Overview",
          .gist = unseen.empty() ? "" : Counted(unseen.size(), "gap") + " in what was seen",
          .title = DescribeVerdict(report),
          .html = html};
}

View ViewOfHierarchy(std::span<const ClassOrder> orders) {
  const std::map<std::string, std::string> keys = KeysOfClasses(orders);
  const std::vector<bool> is_contradicted = FindContradicted(orders);
  View view{.id = "hierarchy",
            .group = "More",
            .name = "Lock hierarchy",
            .gist = Counted(orders.size(), "order"),
            .graph = BuildHierarchyGraph(orders)};
  view.title = std::exchange(view.graph.title, {}).front();
  for (size_t i = 0; i < orders.size(); ++i) {
    const ClassOrder& order = orders[i];
    view.html += FactElement(
        "head", keys.at(order.outer) + " " + keys.at(order.inner),
        Element("p", "",
                order.outer + " → " + order.inner + (is_contradicted[i] ? " (in a cycle)" : "")) +
            Element("div", "stack", order.place));
  }
  return view;
}

class ViewList {
 public:
  ViewList(const Report& report, const RenderOptions& options)
      : report_(report), options_(options), cards_(report.snapshot, options) {}

  std::vector<View> Build() {
    views_.push_back(Overview(report_));
    for (const Finding& finding : report_.findings) Add(finding, "Findings");
    for (const Finding& hint : report_.hints) Add(hint, "Hints");
    for (const Finding& cycle : report_.ruled_out) Add(cycle, kRuledOut);
    AddThreads();
    if (!report_.shutdowns.empty()) AddShutdowns();
    if (report_.hierarchy) views_.push_back(ViewOfHierarchy(*report_.hierarchy));
    return std::move(views_);
  }

 private:
  static constexpr std::string_view kRuledOut = "Ruled out";
  static constexpr size_t kMostGraphs = 200;

  void Add(const Finding& finding, std::string_view group) {
    // A link by fingerprint also leads to the same bug in the next run's page.
    std::string id = "finding-" + PercentEncoded(finding.fingerprint, "");
    if (const size_t uses = ++uses_of_id_[id]; uses > 1) id += fmt::format("-{}", uses);
    const std::string_view kind = group == kRuledOut ? "ruled out" : KindNameOf(finding);
    const Frame* site =
        finding.facts.empty() ? nullptr : SiteOf(report_.snapshot, finding.facts.front().stack);
    views_.push_back(
        {.id = std::move(id),
         .group = group,
         .style = group == kRuledOut ? "background" : NameOf(finding.severity),
         .name = std::string(kind),
         .gist = site != nullptr ? ShortFunctionName(*site) + " " + DescribeLocation(*site)
                                 : finding.summary,
         .tags = fmt::format("{} · {} · {}", kind, DescribeCertainty(finding), finding.fingerprint),
         .title = Headline(finding),
         .html = cards_.Card(finding)});
    if (views_.size() <= kMostGraphs || options_.full)
      views_.back().graph = BuildGraph(report_.snapshot, finding, options_);
  }

  void AddThreads() {
    std::vector<ActorId> actors;
    for (const Fact& fact : report_.chains) {
      if (OpensParagraph(fact.relation) && (actors.empty() || actors.back() != fact.actor))
        actors.push_back(fact.actor);
    }
    View view{.id = "threads",
              .group = "More",
              .name = report_.findings.empty() ? "Threads" : "Other threads",
              .gist = CountActors(report_.snapshot, actors),
              .html = cards_.Chains(report_),
              .graph = BuildGraphOfChains(report_, options_)};
    if (actors.empty()) view.name = "Executors";
    view.title =
        view.name + (actors.empty() ? "" : " of " + DescribeProcessesOf(report_.snapshot, actors));
    if (!view.graph.nodes.empty()) views_.push_back(std::move(view));
  }

  void AddShutdowns() {
    View view{.id = "shutdowns",
              .group = "More",
              .name = "Shutting down",
              .gist = Counted(report_.shutdowns.size(), "object"),
              .title = "In the middle of shutdown"};
    for (const ObjectId id : report_.shutdowns)
      view.html += cards_.Shutdown(report_.snapshot.objects[id]);
    views_.push_back(std::move(view));
  }

  const Report& report_;
  const RenderOptions& options_;
  CardWriter cards_;
  std::vector<View> views_;
  std::map<std::string, size_t> uses_of_id_;
};

std::string WriteLinks(std::span<const View> views) {
  std::string html;
  std::string_view group;
  for (const View& view : views) {
    if (std::exchange(group, view.group) != view.group) html += Element("h2", "", view.group);
    html += fmt::format("<a href=\"#{}\" class=\"{}\">{} {}</a>\n", view.id, view.style,
                        Element("b", "", view.name), Element("span", "", view.gist));
  }
  return html;
}

std::string WriteViews(const Snapshot& snapshot, std::span<const View> views) {
  std::vector<Graph> graphs;
  for (const View& view : views) {
    if (!view.graph.nodes.empty()) graphs.push_back(view.graph);
  }
  const absl::StatusOr<std::vector<std::string>> pictures = RenderSvgElements(snapshot, graphs);
  std::string html;
  for (size_t drawn = 0; const View& view : views) {
    std::string figure;
    if (!view.graph.nodes.empty()) {
      figure = fmt::format(
          "<figure>{}</figure>",
          pictures.ok() ? (*pictures)[drawn++]
                        : Element("p", "aside", std::string(pictures.status().message()) + "."));
    }
    html += fmt::format(
        "<article id=\"{}\" class=\"view {}\" data-group=\"{}\"><hgroup>{}{}</hgroup>{}<div "
        "class=\"card\">{}</div></article>\n",
        view.id, view.style, view.group, Element("p", "tags", view.tags),
        Element("h2", "", view.title), figure, view.html);
  }
  return html;
}

}  // namespace

std::string RenderHtml(const Report& report, const RenderOptions& options) {
  const std::vector<View> views = ViewList(report, options).Build();
  // One pass, so that nothing in a report is taken for a placeholder.
  return absl::StrReplaceAll(kPageHtml, {{"%STYLE%", kPageCss},
                                         {"%SCRIPTS%", kPageScripts},
                                         {"%VERDICT%", EscapedForHtml(DescribeVerdict(report))},
                                         {"%LINKS%", WriteLinks(views)},
                                         {"%VIEWS%", WriteViews(report.snapshot, views)}});
}

}  // namespace waitgraph
