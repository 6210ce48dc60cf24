#include "libwaitgraph/analysis/hangs/victim.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxCandidates = 8;

bool FreesAll(const WaitGraph& graph, const Knot& knot, ActorId aborted) {
  const std::vector<uint32_t>& members = knot.members;
  NeedGraph rest;
  for (const uint32_t member : members) {
    NeedGraph::Node& node = rest.nodes.emplace_back();
    if (member == WaitGraph::NodeOf(aborted)) continue;
    node.needs_any = graph.graph().nodes[member].needs_any;
    for (const uint32_t next : graph.graph().nodes[member].successors) {
      const auto found = std::ranges::lower_bound(members, next);
      if (found != members.end() && *found == next) {
        node.successors.push_back(static_cast<uint32_t>(found - members.begin()));
      }
    }
  }
  return FindKnots(rest).empty();
}

}  // namespace

std::vector<uint32_t> CountHeldLocks(const Snapshot& snapshot) {
  std::vector<uint32_t> counts(snapshot.actors.size());
  for (const Resource& resource : snapshot.resources.rows) {
    for (const Hold& hold : resource.holds) {
      if (IsLock(resource.kind) && hold.mode != HoldMode::kQueued) ++counts[Index(hold.actor)];
    }
  }
  return counts;
}

Victim ChooseVictim(const Snapshot& snapshot, const WaitGraph& graph, const Knot& knot,
                    const std::vector<ActorId>& culprits, const std::vector<uint32_t>& held_locks) {
  const auto is_thread = [&](ActorId id) { return snapshot.actors[id].kind == ActorKind::kThread; };
  std::vector<ActorId> candidates = culprits;
  std::ranges::stable_sort(candidates, {}, [&](ActorId id) {
    return std::tuple(is_thread(id), held_locks[Index(id)],
                      snapshot.actors[id].waited_ms.value_or(0));
  });
  candidates.resize(std::min(candidates.size(), kMaxCandidates));
  const auto freeing =
      std::ranges::find_if(candidates, [&](ActorId id) { return FreesAll(graph, knot, id); });
  const ActorId chosen = freeing != candidates.end() ? *freeing : candidates.front();
  const Actor& actor = snapshot.actors[chosen];
  const uint32_t held = held_locks[Index(chosen)];

  std::vector<std::string> reasons;
  if (!is_thread(chosen) && std::ranges::any_of(culprits, is_thread))
    reasons.emplace_back("it is not a thread");
  reasons.push_back(
      fmt::format("it holds {}", held == 0 ? "no known lock" : Counted(held, "known lock")));
  const auto is_its_equal = [&](ActorId id) {
    return id != chosen && is_thread(id) == is_thread(chosen) && held_locks[Index(id)] == held;
  };
  if (chosen != candidates.front()) {
    reasons.emplace_back("no cheaper one would free all the others");
  } else if (actor.waited_ms && std::ranges::any_of(culprits, is_its_equal)) {
    reasons.emplace_back("none of its equals has waited less");
  }
  std::string reason = JoinWords(reasons);
  if (freeing == candidates.end()) reason += "; others may stay stuck without it";
  const Process& process = snapshot.processes[actor.process];
  return {chosen, actor.kind, actor.tid, actor.name, process.pid, process.host, std::move(reason)};
}

void NoteTimeLeft(const Snapshot& snapshot, Finding& finding) {
  std::string timer;
  const auto consider = [&](std::optional<uint64_t> left_ms, std::string_view what, ResourceId of) {
    if (!left_ms || left_ms >= finding.time_left_ms.value_or(UINT64_MAX)) return;
    finding.time_left_ms = left_ms;
    timer = fmt::format("{} {}", what, DescribeResource(snapshot, of));
  };
  for (const Fact& step : finding.facts) {
    if (!step.resource) continue;
    if (OpensParagraph(step.relation)) {
      for (const Wait& wait : snapshot.actors[step.actor].waits) {
        if (wait.resource == step.resource)
          consider(wait.time_left_ms, "the deadline of the wait for", wait.resource);
      }
      continue;
    }
    for (const Hold& hold : snapshot.resources[*step.resource].holds) {
      if (hold.actor == step.actor) consider(hold.lease_left_ms, "the lease of", *step.resource);
    }
  }
  if (!finding.time_left_ms) return;
  finding.remarks.push_back(
      fmt::format("Only a timeout will break this. The first is {}, with {} left.", timer,
                  DescribeDuration(*finding.time_left_ms)));
}

}  // namespace waitgraph
