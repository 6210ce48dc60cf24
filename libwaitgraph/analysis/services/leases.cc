#include "libwaitgraph/analysis/services/leases.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "libwaitgraph/analysis/facts.h"

namespace waitgraph {
namespace {

// How long the caller of each request was going to wait.
class Deadlines {
 public:
  struct Call {
    const Incident* incident = nullptr;
    uint64_t deadline_ms = 0;
  };

  explicit Deadlines(const Snapshot& snapshot) {
    for (const Incident& incident : snapshot.incidents) {
      const bool is_understood = IsWhollyUnderstood(snapshot, incident);
      for (const Trace& trace : incident.traces) {
        if (!trace.called) continue;
        // Several calls may share an id, so the most patient one counts.
        const uint64_t deadline_ms = trace.ms != 0 && is_understood ? trace.ms : UINT64_MAX;
        Call& known = calls_[*trace.called];
        if (deadline_ms > known.deadline_ms) known = {&incident, deadline_ms};
        if (trace.served == trace.called)
          forwarded_.emplace(snapshot.actors[incident.actor].process, *trace.called);
      }
    }
  }

  // Null if no call is known, or if `callee` has passed the id on, so that the call may be its own.
  const Call* Of(Address request, ProcessId callee) const {
    const auto call = calls_.find(request);
    return call == calls_.end() || forwarded_.contains(std::pair(callee, request)) ? nullptr
                                                                                   : &call->second;
  }

 private:
  absl::flat_hash_map<Address, Call> calls_;
  absl::flat_hash_set<std::pair<ProcessId, Address>> forwarded_;
};

}  // namespace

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
  const Deadlines deadlines(snapshot);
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
      const Deadlines::Call* call =
          trace.served ? deadlines.Of(*trace.served, snapshot.actors[release.actor].process)
                       : nullptr;
      if (call == nullptr || trace.ms <= call->deadline_ms) continue;
      ++late.count;
      late.overrun = {trace.ms, call->deadline_ms};
      caller = call->incident;
    }
    std::optional<Finding> finding = ExplainOverrun(late, Rule::kPastDeadline);
    if (!finding || caller == nullptr) continue;
    finding->facts.push_back({Relation::kCalled, caller->actor, caller->target, caller->stack});
    findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace waitgraph
