#include "libwaitgraph/report/graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/graph_folding.h"
#include "libwaitgraph/report/narration.h"
#include "libwaitgraph/report/outline.h"
#include "libwaitgraph/report/sentences.h"

namespace waitgraph {
namespace {

constexpr size_t kLongestWithParameters = 20;

std::string WithoutParameters(const std::string& function) {
  const size_t open = function.find('(');
  const bool has_one_list = function.ends_with(')') && open == function.rfind('(');
  return has_one_list ? function.substr(0, open) : function;
}

Graph::Shape ShapeOf(ActorKind kind) {
  switch (kind) {
    case ActorKind::kThread:
      return Graph::Shape::kThread;
    case ActorKind::kProcess:
      return Graph::Shape::kProcess;
    case ActorKind::kSession:
      return Graph::Shape::kSession;
    case ActorKind::kTask:
    case ActorKind::kStep:
      break;
  }
  return Graph::Shape::kTask;
}

class GraphBuilder {
 public:
  explicit GraphBuilder(const Snapshot& snapshot) : snapshot_(snapshot) {}

  void AddFinding(const Finding& finding) {
    Emphasis emphasis = Emphasis::kBackground;
    if (finding.severity != Severity::kHint) emphasis = Emphasis::kWarning;
    if (finding.kind == FindingKind::kExecutorCycle) {
      AddCallsOf(finding, emphasis);
    } else if (finding.kind == FindingKind::kStall) {
      AddCrowd(finding.facts, emphasis, /*is_first_the_cause=*/true);
    } else {
      AddFacts(finding.facts, finding.severity == Severity::kError ? Emphasis::kError : emphasis);
    }
    AddFacts(BlockedWithHolders(snapshot_, finding), Emphasis::kBackground);
  }

  // Idle threads are only counted.
  void AddCrowd(std::span<const Fact> facts, Emphasis emphasis, bool is_first_the_cause) {
    const Crowd crowd = SetIdleApart(snapshot_, facts, is_first_the_cause);
    AddParagraphs(facts, crowd.involved, emphasis);
    std::map<std::pair<ProcessId, std::string>, std::vector<ActorId>> idle;
    for (const Paragraph& paragraph : crowd.idle) {
      for (const ActorId id : paragraph.actors) {
        const Actor& actor = snapshot_.actors[id];
        const std::string& name = ShownNameOf(actor);
        idle[{actor.process, (name.empty() ? "" : "\"" + name + "\" ") + DescribeActivity(actor)}]
            .push_back(id);
      }
    }
    for (const auto& [kind, actors] : idle)
      AddIdle(kind.first, CountActors(snapshot_, actors) + " " + kind.second);
  }

  Graph Finish(const RenderOptions& options, std::vector<std::string> title = {}) {
    ConnectProcessesToThreads();
    Graph graph{std::move(title), std::move(nodes_), std::move(edges_)};
    if (!options.full) FoldGraph(snapshot_, graph);
    return graph;
  }

  void AddAllCalls() {
    for (const Incident& call : snapshot_.incidents) {
      if (call.kind != IncidentKind::kSyncCall) continue;
      AddCall(call.origin,
              {Relation::kCalled, call.actor, call.target, call.stack, call.confidence},
              Emphasis::kBackground);
    }
  }

 private:
  using Node = Graph::Node;
  using Shape = Graph::Shape;

  void AddFacts(std::span<const Fact> facts, Emphasis emphasis) {
    AddParagraphs(facts, GroupParagraphs(snapshot_, facts), emphasis);
  }

  // Like threads share a node, unless an arrow must point to one of them.
  void AddParagraphs(std::span<const Fact> facts, std::span<const Paragraph> paragraphs,
                     Emphasis emphasis) {
    std::set<ActorId> needed;
    for (const Fact& fact : facts) {
      if (!OpensParagraph(fact.relation) && !IsSignal(fact.relation)) needed.insert(fact.actor);
    }
    for (const Paragraph& paragraph : paragraphs) {
      std::vector<ActorId> group;
      for (const ActorId actor : paragraph.actors) {
        if (needed.contains(actor)) {
          AddParagraph({&actor, 1}, paragraph, emphasis);
        } else {
          group.push_back(actor);
        }
      }
      if (!group.empty()) AddParagraph(group, paragraph, emphasis);
    }
  }

  // Between executors, it does not matter which threads made and served a call.
  void AddCallsOf(const Finding& cycle, Emphasis emphasis) {
    for (const Paragraph& call : GroupParagraphs(snapshot_, cycle.facts)) {
      AddCall(call.facts.back().resource, call.facts.front(), emphasis);
    }
  }

  // A process that others wait for needs its own threads, which closes a cycle through it.
  void ConnectProcessesToThreads() {
    const bool has_culprits = std::ranges::any_of(
        nodes_, [](const auto& node) { return node.second.emphasis != Emphasis::kBackground; });
    std::map<ProcessId, ActorId> processes;
    for (const ActorId id : drawn_actors_) {
      if (snapshot_.actors[id].kind == ActorKind::kProcess)
        processes.emplace(snapshot_.actors[id].process, id);
    }
    for (const ActorId id : drawn_actors_) {
      const Actor& thread = snapshot_.actors[id];
      const auto process = processes.find(thread.process);
      if (process == processes.end() || thread.kind != ActorKind::kThread || IsGone(thread))
        continue;
      const std::string from = NodeKeyOf(process->second);
      const Emphasis emphasis = nodes_.at(from).emphasis;
      // These arrows would only cross the finding's.
      if (emphasis == Emphasis::kBackground && has_culprits) continue;
      AddEdge(from, NodeKeyOf(id), {Relation::kServes},
              std::min(emphasis, nodes_.at(NodeKeyOf(id)).emphasis));
    }
  }

  std::string AddNode(const std::string& key, Node node) {
    node.number = nodes_.size();
    Node& known = nodes_.try_emplace(key, node).first->second;
    known.emphasis = std::max(known.emphasis, node.emphasis);
    return key;
  }

  void AddCall(std::optional<ResourceId> origin, const Fact& call, Emphasis emphasis) {
    if (!call.resource) return;
    const std::string from =
        origin ? AddResource(*origin, emphasis) : AddActors({&call.actor, 1}, emphasis);
    AddEdge(from, AddResource(*call.resource, emphasis), call, emphasis);
  }

  std::string AddActors(std::span<const ActorId> actors, Emphasis emphasis) {
    const Actor& first = snapshot_.actors[actors.front()];
    drawn_actors_.insert(actors.front());
    return AddNode(NodeKeyOf(actors.front()), {first.process,
                                               {DescribeGroup(snapshot_, actors)},
                                               ShapeOf(first.kind),
                                               emphasis,
                                               {actors.begin(), actors.end()}});
  }

  std::string AddResource(ResourceId id, Emphasis emphasis) {
    const Resource& resource = snapshot_.resources[id];
    Node node{resource.process, {DescribeResource(snapshot_, id)}, Shape::kOther, emphasis};
    if (IsLock(resource.kind)) node.shape = Shape::kLock;
    if (resource.kind == ResourceKind::kExecutor) node.shape = Shape::kExecutor;
    if (resource.layer) node.label.push_back(fmt::format("layer {}", *resource.layer));
    return AddNode(NodeKeyOf(id), std::move(node));
  }

  std::vector<std::string> PlaceOf(const Fact& fact) const {
    if (!fact.stack) return {};
    const Stack& stack = snapshot_.stacks[*fact.stack];
    // A call to an executor goes through a helper, so its caller says more.
    const bool is_call =
        IsPastWait(fact.relation) ||
        (fact.resource && snapshot_.resources[*fact.resource].kind == ResourceKind::kExecutor);
    std::vector<std::string> lines;
    for (size_t i = SiteIndex(stack); i < stack.frames.size() && lines.size() < (is_call ? 4 : 2);
         ++i) {
      const Frame& frame = stack.frames[i];
      if (frame.is_library) continue;
      const std::string function = ShortFunctionName(frame);
      lines.push_back(function.size() > kLongestWithParameters ? WithoutParameters(function)
                                                               : function);
      lines.push_back(DescribeLocation(frame));
    }
    return lines;
  }

  void AddEdge(const std::string& from, const std::string& to, const Fact& fact, Emphasis emphasis,
               std::string_view verb = "") {
    std::vector<std::string> label = PlaceOf(fact);
    label.emplace(label.begin(), verb.empty() ? VerbFor(fact) : verb);
    if (!drawn_.insert(fmt::format("{} {} {}", from, to, fmt::join(label, "\n"))).second) return;
    edges_.push_back({from, to, std::move(label), emphasis,
                      fact.confidence == Confidence::kInferred || IsSignal(fact.relation)});
  }

  // The end of an actor needs no node of its own.
  std::optional<ActorId> ActorAwaitedIn(const Fact& fact) const {
    if (!fact.resource || !(IsAboutNow(fact.relation) || IsPastWait(fact.relation)))
      return std::nullopt;
    const Resource& resource = snapshot_.resources[*fact.resource];
    if (resource.holds.size() != 1) return std::nullopt;
    const ActorId holder = resource.holds.front().actor;
    const bool is_end =
        resource.kind == ResourceKind::kThreadExit ||
        resource.kind == ResourceKind::kSessionReply ||
        ((resource.kind == ResourceKind::kStep || resource.kind == ResourceKind::kTask) &&
         snapshot_.actors[holder].kind != ActorKind::kThread);
    return is_end ? std::optional(holder) : std::nullopt;
  }

  void AddParagraph(std::span<const ActorId> actors, const Paragraph& paragraph,
                    Emphasis emphasis) {
    const Fact& head = paragraph.facts.front();
    const std::string subject = AddActors(actors, emphasis);
    const std::optional<ActorId> joined = ActorAwaitedIn(head);
    if (joined) {
      const bool is_thread = snapshot_.actors[*joined].kind == ActorKind::kThread;
      AddEdge(subject, AddActors({&*joined, 1}, emphasis), head, emphasis,
              is_thread ? "joins" : "awaits");
    } else if (head.resource) {
      AddEdge(subject, AddResource(*head.resource, emphasis), head, emphasis);
    } else if (head.relation == Relation::kJoined) {
      AddEdge(subject, subject, head, emphasis);
    } else {
      std::vector<std::string>& label = nodes_.at(subject).label;
      if (head.relation == Relation::kIs)
        label.push_back(DescribeActivity(snapshot_.actors[head.actor]));
      for (std::string& line : PlaceOf(head)) label.push_back(std::move(line));
    }
    AddDetails(paragraph, joined.has_value(), emphasis);
  }

  void AddDetails(const Paragraph& paragraph, bool is_join, Emphasis emphasis) {
    const Fact& head = paragraph.facts.front();
    std::optional<ResourceId> previous = head.resource;
    for (const Fact& fact : paragraph.facts.subspan(1)) {
      if (!fact.resource || (is_join && fact.resource == head.resource) ||
          fact.relation == Relation::kNeverSignalled) {
        continue;
      }
      const std::string resource = AddResource(*fact.resource, emphasis);
      if (previous && (fact.relation == Relation::kAfter || fact.relation == Relation::kLentTo)) {
        AddEdge(AddResource(*previous, emphasis), resource, fact, emphasis);
        previous = fact.resource;
        continue;
      }
      const std::string actor = AddActors({&fact.actor, 1}, emphasis);
      std::vector<std::string>& label = nodes_.at(actor).label;
      const bool is_missed = IsAboutNow(head.relation) && IsGone(snapshot_.actors[fact.actor]);
      if (is_missed && label.size() == 1) label.emplace_back("gone");
      if (fact.relation == Relation::kAlsoTook) {
        AddEdge(actor, resource, fact, emphasis);
      } else {
        AddEdge(resource, actor, fact, emphasis);
      }
    }
  }

  void AddIdle(ProcessId process, std::string line) {
    constexpr size_t kMaxLines = 9;
    const std::string key =
        AddNode(IdleKeyOf(process), {process, {std::string(kIdleHeading)}, Shape::kNote});
    std::vector<std::string>& label = nodes_.at(key).label;
    if (label.size() <= kMaxLines)
      label.push_back(label.size() < kMaxLines ? std::move(line) : "...");
  }

  const Snapshot& snapshot_;
  std::map<std::string, Node> nodes_;
  std::vector<Graph::Edge> edges_;
  std::set<std::string> drawn_;
  std::set<ActorId> drawn_actors_;
};

std::vector<const Finding*> FindingsAndHints(const Report& report) {
  std::vector<const Finding*> all;
  for (const std::vector<Finding>* list : {&report.findings, &report.hints}) {
    for (const Finding& finding : *list) all.push_back(&finding);
  }
  return all;
}

std::string TitleOf(const Finding& finding) {
  return (finding.severity == Severity::kHint ? "hint: " : "") + finding.summary;
}

Graph BuildPanels(const Report& report, const RenderOptions& options) {
  const size_t most = options.full ? SIZE_MAX : 6;
  const std::vector<const Finding*> findings = FindingsAndHints(report);
  Graph whole{.title = {DescribeVerdict(report)}};
  for (const Finding* finding : std::span(findings).first(std::min(findings.size(), most))) {
    whole.panels.push_back(BuildGraph(report.snapshot, *finding, options));
    whole.panels.back().title = {TitleOf(*finding)};
  }
  if (findings.size() > most)
    whole.title.push_back(fmt::format("The first {} are drawn; --full draws all.", most));
  Graph rest = BuildGraphOfChains(report, options);
  if (!rest.nodes.empty() && (whole.panels.size() < most || options.executors))
    whole.panels.push_back(std::move(rest));
  return whole;
}

}  // namespace

std::string NodeKeyOf(ActorId actor) { return fmt::format("a{}", Index(actor)); }
std::string NodeKeyOf(ResourceId resource) { return fmt::format("r{}", Index(resource)); }
std::string IdleKeyOf(ProcessId process) { return fmt::format("idle{}", Index(process)); }

Graph BuildGraph(const Report& report, const RenderOptions& options) {
  if (report.findings.size() + report.hints.size() > 1) return BuildPanels(report, options);
  GraphBuilder builder(report.snapshot);
  std::vector<std::string> title;
  if (report.findings.empty()) title.push_back(DescribeVerdict(report));
  for (const Finding* finding : FindingsAndHints(report)) {
    builder.AddFinding(*finding);
    title.push_back(TitleOf(*finding));
  }
  builder.AddCrowd(report.chains, Emphasis::kBackground, /*is_first_the_cause=*/false);
  if (options.executors) builder.AddAllCalls();
  return builder.Finish(options, std::move(title));
}

Graph BuildGraph(const Snapshot& snapshot, const Finding& finding, const RenderOptions& options) {
  GraphBuilder builder(snapshot);
  builder.AddFinding(finding);
  return builder.Finish(options);
}

Graph BuildGraphOfChains(const Report& report, const RenderOptions& options) {
  GraphBuilder builder(report.snapshot);
  builder.AddCrowd(report.chains, Emphasis::kBackground, report.findings.empty());
  if (options.executors) builder.AddAllCalls();
  return builder.Finish(options);
}

}  // namespace waitgraph
