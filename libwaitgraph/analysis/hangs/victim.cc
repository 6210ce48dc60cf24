#include "libwaitgraph/analysis/hangs/victim.h"

#include <algorithm>
#include <tuple>

#include "libwaitgraph/analysis/facts.h"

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
  if (candidates.size() > kMaxCandidates)
    candidates.erase(candidates.begin() + kMaxCandidates, candidates.end());
  const auto freeing =
      std::ranges::find_if(candidates, [&](ActorId id) { return FreesAll(graph, knot, id); });
  const ActorId chosen = freeing != candidates.end() ? *freeing : candidates.front();
  const Actor& actor = snapshot.actors[chosen];
  const uint32_t held = held_locks[Index(chosen)];

  const auto is_its_equal = [&](ActorId id) {
    return id != chosen && is_thread(id) == is_thread(chosen) && held_locks[Index(id)] == held;
  };
  const bool is_cheapest = chosen == candidates.front();
  const Process& process = snapshot.processes[actor.process];
  return {
      .actor = chosen,
      .kind = actor.kind,
      .id = actor.tid,
      .name = actor.name,
      .pid = process.pid,
      .host = process.host,
      .grounds = {.held_locks = held,
                  .spares_a_thread = !is_thread(chosen) && std::ranges::any_of(culprits, is_thread),
                  .passes_over_cheaper = !is_cheapest,
                  .has_waited_least =
                      is_cheapest && actor.waited_ms && std::ranges::any_of(culprits, is_its_equal),
                  .frees_all = freeing != candidates.end()}};
}

void NoteTimeLeft(const Snapshot& snapshot, Finding& finding) {
  const auto consider = [&](std::optional<uint64_t> left_ms, Particulars::Timer timer) {
    if (!left_ms || left_ms >= finding.time_left_ms.value_or(UINT64_MAX)) return;
    finding.time_left_ms = left_ms;
    finding.particulars.first_timer = timer;
  };
  HoldIndex holds(snapshot);
  for (const Fact& fact : finding.facts) {
    if (!fact.resource) continue;
    if (OpensParagraph(fact.relation)) {
      for (const Wait& wait : snapshot.actors[fact.actor].waits) {
        if (wait.resource == fact.resource) consider(wait.time_left_ms, {wait.resource});
      }
      continue;
    }
    for (const Hold* hold : holds.Of(fact.actor, *fact.resource))
      consider(hold->lease_left_ms, {.resource = *fact.resource, .is_lease = true});
  }
}

}  // namespace waitgraph
