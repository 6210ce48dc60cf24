#include "libwaitgraph/analysis/incidents/executor_cycles.h"

#include <algorithm>
#include <map>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hints.h"
#include "libwaitgraph/analysis/incidents/calls.h"
#include "libwaitgraph/util/strong_components.h"

namespace waitgraph {
namespace {

using Edge = std::pair<ResourceId, ResourceId>;
using Calls = std::map<Edge, const Incident*>;

Finding ExplainCalls(const Calls& calls, Rule rule) {
  Finding finding = NewFinding(rule, Confidence::kProven);
  finding.count = UINT64_MAX;
  for (const auto& [edge, call] : calls) {
    finding.confidence = Weaker(finding.confidence, call->confidence);
    finding.count = std::min(finding.count, call->count);
    finding.culprits.push_back(call->actor);
    finding.particulars.subjects.push_back(edge.first);
    ExplainCall(*call, finding.facts);
  }
  return finding;
}

// Peers that pass work to each other through one piece of code, as a database's writers do, are no
// executors, even if each has once waited on some queue.
bool AreHandOffs(const Snapshot& snapshot, const Calls& cycle) {
  const auto frames_of = [&](const Incident* call) {
    return call->stack ? snapshot.stacks[*call->stack].frames : std::vector<Frame>();
  };
  const std::vector<Frame> first = frames_of(cycle.begin()->second);
  return !first.empty() && std::ranges::all_of(cycle, [&](const auto& entry) {
    return entry.second->confidence == Confidence::kInferred && frames_of(entry.second) == first;
  });
}

std::vector<Calls> CyclesAmong(const Snapshot& snapshot, const Calls& calls) {
  std::vector<std::pair<uint32_t, uint32_t>> edges;
  for (const auto& [edge, call] : calls) edges.emplace_back(Index(edge.first), Index(edge.second));
  const std::vector<uint32_t> component = StrongComponents(snapshot.resources.size(), edges);
  std::map<uint32_t, Calls> by_component;
  for (const auto& [edge, call] : calls) {
    const uint32_t from = component[Index(edge.first)];
    if (from == component[Index(edge.second)]) by_component[from].emplace(edge, call);
  }
  std::vector<Calls> cycles;
  cycles.reserve(by_component.size());
  for (auto& [number, cycle] : by_component) cycles.push_back(std::move(cycle));
  return cycles;
}

}  // namespace

std::vector<Finding> FindExecutorCycles(const Snapshot& snapshot) {
  std::vector<Finding> findings;
  Calls calls;
  Calls guesses;
  for (const Incident& incident : snapshot.incidents) {
    // A call to one's own pool is not a matter of layers: it starves the pool, or it does not.
    if (incident.kind != IncidentKind::kSyncCall || !incident.origin || !incident.target ||
        incident.origin == incident.target || !IsWhollyUnderstood(snapshot, incident)) {
      continue;
    }
    const Edge edge{*incident.origin, *incident.target};
    const std::optional<int32_t> from = snapshot.resources[edge.first].layer;
    const std::optional<int32_t> to = snapshot.resources[edge.second].layer;
    if (!from || !to || *to < *from) {
      (IsGuessedCall(snapshot, incident) ? guesses : calls).try_emplace(edge, &incident);
      continue;
    }
    // The declaration says which call is the wrong one, so the cycle needs no second finding.
    findings.push_back(ExplainCalls({{edge, &incident}}, Rule::kCallAgainstLayers));
    findings.back().particulars.target = edge.second;
  }

  // A guess makes a cycle a hint, so those that need none are found first, by themselves.
  const std::vector<Calls> certain = CyclesAmong(snapshot, calls);
  std::vector<Calls> cycles = certain;
  calls.merge(guesses);
  for (Calls& cycle : CyclesAmong(snapshot, calls)) {
    if (std::ranges::find(certain, cycle) == certain.end()) cycles.push_back(std::move(cycle));
  }
  for (const Calls& cycle : cycles) {
    if (!AreHandOffs(snapshot, cycle)) findings.push_back(ExplainCalls(cycle, Rule::kMutualCalls));
  }
  return findings;
}

}  // namespace waitgraph
