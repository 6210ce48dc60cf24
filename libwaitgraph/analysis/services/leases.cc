#include "libwaitgraph/analysis/services/leases.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {

std::optional<Finding> ExplainOverrun(const Snapshot& snapshot, const Incident& incident) {
  if (incident.held.empty() || !incident.overrun) return std::nullopt;
  const HeldLock& held = incident.held.front();
  const std::string lock = DescribeResource(snapshot, held.lock);
  const std::string actual = DescribeDuration(incident.overrun->actual_ms);
  const std::string limit = DescribeDuration(incident.overrun->limit_ms);
  Fact step{Relation::kUsed, incident.actor, held.lock, incident.stack};
  std::string summary;
  std::string advice;
  if (incident.kind == IncidentKind::kPastLease) {
    summary = fmt::format("{} was {} {} into its lease of {}", lock, incident.text, actual, limit);
    advice =
        "renew the lease while the work goes on, or lengthen it; and have what it guards check a "
        "fencing token.";
  } else if (incident.kind == IncidentKind::kCallOutlastsLease) {
    summary = fmt::format("{}, with a lease of {}, is held over a call with a deadline of {}", lock,
                          limit, actual);
    advice = "give the call a deadline that ends well inside the lease.";
    step = {Relation::kCalled, incident.actor, incident.target, incident.stack};
  } else {
    summary = fmt::format("a callee held {} until {} into a request whose caller gives up after {}",
                          lock, actual, limit);
    advice =
        "pass the deadline on, and have the callee give up its work and its locks when that is "
        "reached.";
  }
  Finding finding = FindingFrom(snapshot, incident, FindingKind::kLease, "lease: " + summary);
  finding.rule_name = NameOf(incident.kind);
  finding.facts = {step, {Relation::kWhileHolding, incident.actor, held.lock, held.stack}};
  finding.advice = std::move(advice);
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
      const uint64_t deadline_ms = trace.ms != 0 ? trace.ms : UINT64_MAX;
      Call& known = calls[*trace.called];
      if (deadline_ms > known.deadline_ms) known = {&incident, deadline_ms};
      if (trace.served == trace.called)
        forwarded.emplace(snapshot.actors[incident.actor].process, *trace.called);
    }
  }
  std::vector<Finding> findings;
  for (const Incident& release : snapshot.incidents) {
    if (release.kind != IncidentKind::kNamedRelease) continue;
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
    std::optional<Finding> finding = ExplainOverrun(snapshot, late);
    if (!finding || caller == nullptr) continue;
    finding->facts.push_back({Relation::kCalled, caller->actor, caller->target, caller->stack});
    findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace waitgraph
