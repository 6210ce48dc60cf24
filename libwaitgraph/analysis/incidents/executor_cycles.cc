#include "libwaitgraph/analysis/incidents/executor_cycles.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hangs/knots.h"
#include "libwaitgraph/analysis/incidents/history.h"
#include "libwaitgraph/report/advice.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

using Edge = std::pair<ResourceId, ResourceId>;
using Calls = std::map<Edge, const Incident*>;

Finding Explain(const Snapshot& snapshot, const Calls& calls, std::string_view summary) {
  Finding finding = NewFinding(FindingKind::kExecutorCycle, Confidence::kProven);
  finding.count = UINT64_MAX;
  for (const auto& [edge, call] : calls) {
    finding.confidence = std::max(finding.confidence, call->confidence);
    finding.count = std::min(finding.count, call->count);
    finding.culprits.push_back(call->actor);
    ExplainCall(*call, finding.facts);
  }
  finding.summary = fmt::format("executor cycle: {}, in {}", summary,
                                DescribeProcessesOf(snapshot, finding.culprits));
  finding.advice = AdviceFor(snapshot, finding);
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

}  // namespace

std::vector<Finding> FindExecutorCycles(const Snapshot& snapshot) {
  std::vector<Finding> findings;
  Calls calls;
  for (const Incident& incident : snapshot.incidents) {
    // A call to one's own pool is not a matter of layers: it starves the pool, or it does not.
    if (incident.kind != IncidentKind::kSyncCall || !incident.origin || !incident.target ||
        incident.origin == incident.target || IsGuessAboutOthersCode(snapshot, incident)) {
      continue;
    }
    const Edge edge{*incident.origin, *incident.target};
    const std::optional<int32_t> from = snapshot.resources[edge.first].layer;
    const std::optional<int32_t> to = snapshot.resources[edge.second].layer;
    if (!from || !to || *to < *from) {
      calls.try_emplace(edge, &incident);
      continue;
    }
    // The declaration says which call is the wrong one, so the cycle needs no second finding.
    findings.push_back(Explain(
        snapshot, {{edge, &incident}},
        fmt::format("{} in layer {} calls {} in layer {}", DescribeResource(snapshot, edge.first),
                    *from, DescribeResource(snapshot, edge.second), *to)));
  }

  std::vector<std::pair<uint32_t, uint32_t>> edges;
  for (const auto& [edge, call] : calls) edges.emplace_back(Index(edge.first), Index(edge.second));
  const std::vector<uint32_t> component = StrongComponents(snapshot.resources.size(), edges);
  std::map<uint32_t, Calls> cycles;
  for (const auto& [edge, call] : calls) {
    const uint32_t from = component[Index(edge.first)];
    if (from == component[Index(edge.second)]) cycles[from].emplace(edge, call);
  }
  for (const auto& [number, cycle] : cycles) {
    if (AreHandOffs(snapshot, cycle)) continue;
    std::vector<std::string> names;
    for (const auto& [edge, call] : cycle) names.push_back(DescribeResource(snapshot, edge.first));
    names.erase(std::unique(names.begin(), names.end()), names.end());
    findings.push_back(Explain(snapshot, cycle, JoinWords(names) + " call each other"));
  }
  return findings;
}

}  // namespace waitgraph
