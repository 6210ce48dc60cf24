#include "libwaitgraph/analysis/services/leases.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "libwaitgraph/analysis/facts.h"

namespace waitgraph {

std::optional<Finding> ExplainOverrun(const Incident& incident, Rule rule) {
  if (incident.held.empty() || !incident.overrun) return std::nullopt;
  const HeldLock& held = incident.held.front();
  Finding finding = FindingFrom(incident, rule);
  finding.particulars.locks = {held.lock};
  finding.facts.push_back(
      rule == Rule::kCallOutlastsLease
          ? Fact{Relation::kCalled, incident.actor, incident.target, incident.stack}
          : Fact{Relation::kUsed, incident.actor, held.lock, incident.stack});
  finding.facts.push_back({Relation::kWhileHolding, incident.actor, held.lock, held.stack});
  return finding;
}

std::vector<Finding> FindLateCallees(const Snapshot& snapshot) {
  struct Call {
    const Incident* incident = nullptr;
    uint64_t deadline_ms = 0;
  };
  // Several calls may share an id, so the most patient one counts.
  absl::flat_hash_map<Address, Call> calls;
  absl::flat_hash_set<std::pair<ProcessId, Address>> forwarded;
  for (const Incident& incident : snapshot.incidents) {
    for (const Trace& trace : incident.traces) {
      if (!trace.called) continue;
      const uint64_t deadline_ms =
          trace.ms != 0 && IsWhollyUnderstood(snapshot, incident) ? trace.ms : UINT64_MAX;
      Call& known = calls[*trace.called];
      if (deadline_ms > known.deadline_ms) known = {&incident, deadline_ms};
      if (trace.served == trace.called)
        forwarded.emplace(snapshot.actors[incident.actor].process, *trace.called);
    }
  }
  std::vector<Finding> findings;
  for (const Incident& release : snapshot.incidents) {
    if (release.kind != IncidentKind::kNamedRelease || !IsWhollyUnderstood(snapshot, release))
      continue;
    Incident late{.kind = IncidentKind::kPastDeadline,
                  .count = 0,
                  .actor = release.actor,
                  .stack = release.stack,
                  .held = release.held};
    const Incident* caller = nullptr;
    for (const Trace& trace : release.traces) {
      const auto call = trace.served ? calls.find(*trace.served) : calls.end();
      if (call == calls.end() || trace.ms <= call->second.deadline_ms ||
          forwarded.contains(std::pair(snapshot.actors[release.actor].process, *trace.served))) {
        continue;
      }
      ++late.count;
      late.overrun = {trace.ms, call->second.deadline_ms};
      caller = call->second.incident;
    }
    std::optional<Finding> finding = ExplainOverrun(late, Rule::kPastDeadline);
    if (!finding || caller == nullptr) continue;
    finding->facts.push_back({Relation::kCalled, caller->actor, caller->target, caller->stack});
    findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace waitgraph
