#include "libwaitgraph/report/graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/narration.h"
#include "libwaitgraph/report/sentences.h"

namespace waitgraph {
namespace {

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

  // Threads that hold nothing and that nobody waits for are only counted, if `folds_idle`.
  void AddFacts(std::span<const Fact> facts, Emphasis emphasis, bool folds_idle) {
    std::set<ActorId> needed;
    for (const Fact& fact : facts) {
      if (!OpensParagraph(fact.relation) && !IsSignal(fact.relation)) needed.insert(fact.actor);
    }
    for (const Paragraph& paragraph : GroupParagraphs(snapshot_, facts)) {
      const bool is_alone =
          std::ranges::all_of(paragraph.facts.subspan(1), IsSignal, &Fact::relation);
      std::vector<ActorId> group;
      for (const ActorId actor : paragraph.actors) {
        if (needed.contains(actor)) {
          AddParagraph({&actor, 1}, paragraph, emphasis);
        } else {
          group.push_back(actor);
        }
      }
      if (group.empty()) continue;
      if (folds_idle && is_alone) {
        AddIdle(group, paragraph.facts.front());
      } else {
        AddParagraph(group, paragraph, emphasis);
      }
    }
  }

  // These waits come without their holders, which may be blocked too.
  void AddBlocked(std::span<const Fact> waits) {
    std::set<ActorId> stuck;
    for (const Fact& wait : waits) stuck.insert(wait.actor);
    std::vector<Fact> facts;
    for (const Fact& wait : waits) {
      facts.push_back(wait);
      if (!wait.resource) continue;
      for (const Hold& hold : snapshot_.resources[*wait.resource].holds) {
        if (hold.mode == HoldMode::kQueued) continue;
        const Relation relation =
            hold.mode == HoldMode::kServes ? Relation::kServes : Relation::kHolds;
        if (stuck.contains(hold.actor) || nodes_.contains(KeyOf(hold.actor))) {
          facts.push_back({relation, hold.actor, wait.resource, hold.stack});
        }
      }
    }
    AddFacts(facts, Emphasis::kBackground, false);
  }

  // Between executors, it does not matter which threads made and served a call.
  void AddCallsOf(const Finding& cycle) {
    for (const Paragraph& call : GroupParagraphs(snapshot_, cycle.facts)) {
      AddCall(call.facts.back().resource, call.facts.front(), Emphasis::kWarning);
    }
  }

  void AddAllCalls() {
    for (const Incident& call : snapshot_.incidents) {
      if (call.kind != IncidentKind::kSyncCall) continue;
      AddCall(call.origin,
              {Relation::kCalled, call.actor, call.target, call.stack, call.confidence},
              Emphasis::kBackground);
    }
  }

  // A process that others wait for needs its own threads, which closes a cycle through it.
  void ConnectProcessesToThreads() {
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
      const std::string from = KeyOf(process->second);
      AddEdge(from, KeyOf(id), {Relation::kServes},
              std::min(nodes_.at(from).emphasis, nodes_.at(KeyOf(id)).emphasis));
    }
  }

  Graph Finish(std::vector<std::string> title) {
    return {std::move(title), std::move(nodes_), std::move(edges_)};
  }

 private:
  using Node = Graph::Node;
  using Shape = Graph::Shape;

  static std::string KeyOf(ActorId actor) { return fmt::format("a{}", Index(actor)); }

  std::string AddNode(const std::string& key, Node node) {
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
    return AddNode(
        KeyOf(actors.front()),
        {first.process, {DescribeGroup(snapshot_, actors)}, ShapeOf(first.kind), emphasis});
  }

  std::string AddResource(ResourceId id, Emphasis emphasis) {
    const Resource& resource = snapshot_.resources[id];
    Node node{resource.process, {DescribeResource(snapshot_, id)}, Shape::kOther, emphasis};
    if (IsLock(resource.kind)) node.shape = Shape::kLock;
    if (resource.kind == ResourceKind::kExecutor) node.shape = Shape::kExecutor;
    if (resource.layer) node.label.push_back(fmt::format("layer {}", *resource.layer));
    return AddNode(fmt::format("r{}", Index(id)), std::move(node));
  }

  std::vector<std::string> PlaceOf(const Fact& fact) const {
    if (!fact.stack) return {};
    const Stack& stack = snapshot_.stacks[*fact.stack];
    // A call to an executor goes through a helper, so its caller says more.
    const bool is_call =
        IsPastWait(fact.relation) ||
        (fact.resource && snapshot_.resources[*fact.resource].kind == ResourceKind::kExecutor);
    std::vector<std::string> lines;
    for (size_t i = SiteIndex(stack); i < stack.frames.size() && lines.size() < (is_call ? 2 : 1);
         ++i) {
      const Frame& frame = stack.frames[i];
      if (!frame.is_library)
        lines.push_back(ShortFunctionName(frame) + "  " + DescribeLocation(frame));
    }
    return lines;
  }

  void AddEdge(const std::string& from, const std::string& to, const Fact& fact, Emphasis emphasis,
               std::string_view verb = "") {
    std::vector<std::string> label = PlaceOf(fact);
    label.emplace(label.begin(), verb.empty() ? VerbFor(fact) : verb);
    if (!drawn_.insert(fmt::format("{} {} {}", from, to, fmt::join(label, "\n"))).second) return;
    edges_.push_back({from, to, std::move(label), emphasis,
                      fact.confidence == Confidence::kInferred || IsSignal(fact.relation),
                      fact.stack});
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
      nodes_.at(subject).stacks.push_back({"", head.stack});
    }
    AddDetails(paragraph, joined.has_value(), emphasis);
  }

  void AddDetails(const Paragraph& paragraph, bool is_join, Emphasis emphasis) {
    const Fact& head = paragraph.facts.front();
    std::optional<ResourceId> previous = head.resource;
    for (const Fact& fact : paragraph.facts.subspan(1)) {
      if (!fact.resource || (is_join && fact.resource == head.resource)) continue;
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

  void AddIdle(std::span<const ActorId> actors, const Fact& head) {
    constexpr size_t kMaxLines = 12;
    const Actor& first = snapshot_.actors[actors.front()];
    const std::string key =
        AddNode(fmt::format("idle{}", Index(first.process)),
                {first.process, {"Holding nothing, and awaited by nobody:"}, Shape::kNote});
    std::vector<std::string>& label = nodes_.at(key).label;
    const std::vector<std::string> place = PlaceOf(head);
    nodes_.at(key).stacks.push_back(
        {DescribeGroup(snapshot_, actors) + ", " + DescribeActivity(first), head.stack});
    if (label.size() == kMaxLines) label.emplace_back("...");
    if (label.size() > kMaxLines) return;
    label.push_back(fmt::format("{} \"{}\" {}{}", CountActors(snapshot_, actors), first.name,
                                DescribeActivity(first),
                                place.empty() ? "" : ", " + place.front()));
  }

  const Snapshot& snapshot_;
  std::map<std::string, Node> nodes_;
  std::vector<Graph::Edge> edges_;
  std::set<std::string> drawn_;
  std::set<ActorId> drawn_actors_;
};

}  // namespace

Graph BuildGraph(const Report& report, const RenderOptions& options) {
  constexpr size_t kMaxTitleLines = 8;
  GraphBuilder builder(report.snapshot);
  std::vector<std::string> title;
  for (const Finding& finding : report.findings) {
    const bool is_stall = finding.kind == FindingKind::kStall;
    const bool is_error = finding.severity == Severity::kError && !is_stall;
    if (finding.kind == FindingKind::kExecutorCycle) {
      builder.AddCallsOf(finding);
    } else {
      builder.AddFacts(finding.facts, is_error ? Emphasis::kError : Emphasis::kWarning, is_stall);
    }
    builder.AddBlocked(finding.blocked);
    if (title.size() < kMaxTitleLines) title.push_back(finding.summary);
  }
  if (title.empty()) title.push_back(DescribeVerdict(report));
  for (const Finding& hint : report.hints) {
    builder.AddFacts(hint.facts, Emphasis::kBackground, false);
    if (title.size() < kMaxTitleLines) title.push_back("hint: " + hint.summary);
  }
  builder.AddFacts(report.chains, Emphasis::kBackground, true);
  if (options.executors) builder.AddAllCalls();
  builder.ConnectProcessesToThreads();
  return builder.Finish(std::move(title));
}

}  // namespace waitgraph
