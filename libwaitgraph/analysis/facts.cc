#include "libwaitgraph/analysis/facts.h"

#include <fmt/format.h>

#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

// A thousand waiters for a pool of a thousand threads would take a million lines.
constexpr size_t kMaxHoldersListed = 16;

Relation RelationOf(HoldMode mode) {
  switch (mode) {
    case HoldMode::kExclusive:
      return Relation::kHolds;
    case HoldMode::kShared:
      return Relation::kReads;
    case HoldMode::kQueued:
      return Relation::kQueued;
    case HoldMode::kServes:
      break;
  }
  return Relation::kServes;
}

}  // namespace

bool Conflicts(const Hold& hold, bool waits_to_read) {
  return hold.mode != (waits_to_read ? HoldMode::kShared : HoldMode::kQueued);
}

Fact WaitFact(const Snapshot& snapshot, ActorId actor, const Wait& wait) {
  Relation relation = wait.is_shared ? Relation::kWaitsToRead : Relation::kWaits;
  if (wait.is_relock) relation = Relation::kRelocks;
  return {relation, actor, wait.resource, snapshot.actors[actor].stack, wait.confidence};
}

void ExplainWait(const Snapshot& snapshot, ActorId actor, const Wait& wait,
                 const std::function<bool(const Hold&)>& include, std::vector<Fact>& facts) {
  facts.push_back(WaitFact(snapshot, actor, wait));
  const Resource& resource = snapshot.resources[wait.resource];
  size_t listed = 0;
  for (const Hold& hold : resource.holds) {
    if (!Conflicts(hold, wait.is_shared) || !include(hold)) continue;
    facts.push_back(
        {RelationOf(hold.mode), hold.actor, wait.resource, hold.stack, hold.confidence});
    if (++listed == kMaxHoldersListed) break;
  }
  if (const auto& signal = resource.last_signal) {
    facts.push_back({signal->had_waiters ? Relation::kSignalled : Relation::kSignalledNobody,
                     signal->actor, wait.resource, signal->stack});
  }
}

Finding NewFinding(FindingKind kind, Confidence confidence) {
  const bool is_hazard = kind == FindingKind::kLockHeldDispatch ||
                         kind == FindingKind::kLockHeldJoin || kind == FindingKind::kLockOrder ||
                         kind == FindingKind::kExecutorCycle || kind == FindingKind::kLease ||
                         kind == FindingKind::kAnnotationMisuse;
  return {.kind = kind,
          .severity = is_hazard ? Severity::kWarning : Severity::kError,
          .confidence = confidence};
}

Finding FindingFrom(const Snapshot& snapshot, const Incident& incident, FindingKind kind,
                    std::string_view summary) {
  Finding finding = NewFinding(kind, incident.confidence);
  finding.count = incident.count;
  finding.culprits = {incident.actor};
  finding.objects = incident.objects;
  finding.summary =
      fmt::format("{}, in {}", summary, DescribeProcessesOf(snapshot, finding.culprits));
  return finding;
}

}  // namespace waitgraph
