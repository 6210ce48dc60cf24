#include "libwaitgraph/analysis/incidents/history.h"

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/incidents/calls.h"
#include "libwaitgraph/analysis/incidents/lifecycle.h"
#include "libwaitgraph/analysis/incidents/misuses.h"
#include "libwaitgraph/analysis/services/leases.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// Opens with what the incident's thread did to its target.
Finding OpenWith(Relation relation, const Incident& incident, Rule rule) {
  Finding finding = FindingFrom(incident, rule);
  finding.facts = {
      {relation, incident.actor, incident.target, incident.stack, incident.confidence}};
  return finding;
}

// Null if none was held.
std::optional<Finding> WithHeldLocks(Finding finding, const Incident& incident) {
  if (incident.held.empty()) return std::nullopt;
  for (const HeldLock& held : incident.held) {
    finding.facts.push_back({Relation::kWhileHolding, incident.actor, held.lock, held.stack});
    if (held.other_stack && incident.other) {
      finding.facts.push_back({Relation::kAlsoTook, *incident.other, held.lock, held.other_stack});
    }
  }
  return finding;
}

Finding WithServer(Finding finding, Relation relation, std::optional<ActorId> server) {
  if (server) finding.facts.push_back({relation, *server, finding.particulars.target});
  return finding;
}

Finding SelfJoin(const Snapshot& snapshot, const Incident& join) {
  const auto drops_shared_ptr = [](const Frame& frame) {
    return Contains(frame.function, "_Sp_counted") || Contains(frame.function, "__release_shared");
  };
  const bool is_last_owner =
      join.stack && std::ranges::any_of(snapshot.stacks[*join.stack].frames, drops_shared_ptr);
  return OpenWith(Relation::kJoined, join,
                  is_last_owner ? Rule::kSelfJoinByLastOwner : Rule::kSelfJoin);
}

std::optional<Finding> CallUnderLock(const Incident& call) {
  const bool is_needed = std::ranges::any_of(
      call.held, [](const HeldLock& held) { return held.other_stack.has_value(); });
  Finding finding =
      FindingFrom(call, is_needed ? Rule::kCallUnderNeededLock : Rule::kCallUnderLock);
  ExplainCall(call, finding.facts);
  return WithHeldLocks(std::move(finding), call);
}

Finding WrongExecutor(const Incident& incident) {
  const Rule rule =
      incident.subjects.empty() ? Rule::kCodeOnWrongExecutor : Rule::kObjectOnWrongExecutor;
  return WithServer(OpenWith(Relation::kReached, incident, rule), Relation::kServes,
                    incident.other);
}

Finding PostToStopped(const Snapshot& snapshot, const Incident& post) {
  Rule rule = Rule::kPostToStopped;
  if (!post.subjects.empty()) {
    const bool is_step = snapshot.resources[post.subjects.front()].kind == ResourceKind::kStep;
    rule = is_step ? Rule::kStepPostedToStopped : Rule::kTaskPostedToStopped;
  }
  return WithServer(OpenWith(Relation::kPosted, post, rule), Relation::kServed, post.other);
}

std::optional<Finding> ExplainIncident(const Snapshot& snapshot, const Incident& incident) {
  if (IsLockMisuse(incident.kind)) return ExplainMisuse(snapshot, incident);
  const auto under_lock = [&](Relation relation, Rule rule) {
    return WithHeldLocks(OpenWith(relation, incident, rule), incident);
  };
  switch (incident.kind) {
    case IncidentKind::kSelfJoin:
      return SelfJoin(snapshot, incident);
    case IncidentKind::kSyncCall:
      return CallUnderLock(incident);
    case IncidentKind::kJoinUnderLock:
      return under_lock(Relation::kJoined, Rule::kJoinUnderLock);
    case IncidentKind::kUnexpectedLocks:
      return under_lock(Relation::kReached, Rule::kUnexpectedLocks);
    case IncidentKind::kSuspendedUnderLock:
      return under_lock(Relation::kSuspended, Rule::kSuspendedUnderLock);
    case IncidentKind::kRemoteCall:
      return under_lock(Relation::kCalled, Rule::kRemoteCallUnderLock);
    case IncidentKind::kWrongExecutor:
      return WrongExecutor(incident);
    case IncidentKind::kSelfDispatch:
      return WithServer(OpenWith(Relation::kCalled, incident, Rule::kSelfDispatch),
                        Relation::kServes, incident.actor);
    case IncidentKind::kPostToStopped:
      return PostToStopped(snapshot, incident);
    case IncidentKind::kMisuse:
      return OpenWith(Relation::kReached, incident, Rule::kMisusedAnnotation);
    case IncidentKind::kPastLease:
      return ExplainOverrun(incident, Rule::kPastLease);
    case IncidentKind::kCallOutlastsLease:
      return ExplainOverrun(incident, Rule::kCallOutlastsLease);
    case IncidentKind::kPastDeadline:
      return ExplainOverrun(incident, Rule::kPastDeadline);
    default:
      return ExplainLifecycleIncident(incident);
  }
}

}  // namespace

std::vector<Finding> FindInIncidents(const Snapshot& snapshot) {
  std::vector<Finding> findings;
  for (const Incident& incident : snapshot.incidents) {
    if (!IsWhollyUnderstood(snapshot, incident)) continue;
    if (std::optional<Finding> finding = ExplainIncident(snapshot, incident))
      findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace waitgraph
