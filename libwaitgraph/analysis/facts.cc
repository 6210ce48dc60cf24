#include "libwaitgraph/analysis/facts.h"

#include <algorithm>

#include "libwaitgraph/analysis/hangs/silence.h"

namespace waitgraph {
namespace {

Relation RelationOf(HoldMode mode) {
  switch (mode) {
    case HoldMode::kShared:
      return Relation::kReads;
    case HoldMode::kQueued:
      return Relation::kQueued;
    case HoldMode::kServes:
      return Relation::kServes;
    case HoldMode::kExclusive:
      break;
  }
  return Relation::kHolds;
}

// Null for what cannot be why a wait stands, or what the holders already show.
std::optional<Relation> RelationOfMisuse(IncidentKind kind) {
  switch (kind) {
    case IncidentKind::kStrayUnlock:
    case IncidentKind::kHandOver:
      return Relation::kUnlockedUnheld;
    case IncidentKind::kInitialisedInUse:
      return Relation::kInitialisedInUse;
    case IncidentKind::kDestroyedInUse:
    case IncidentKind::kFreedInUse:
      return Relation::kDestroyedInUse;
    case IncidentKind::kUsedAfterDestroy:
      return Relation::kUsedDestroyed;
    case IncidentKind::kWaitWithoutMutex:
      return Relation::kWaitedUnheld;
    case IncidentKind::kTwoMutexes:
      return Relation::kMixedMutexes;
    default:
      return std::nullopt;
  }
}

void ListMisuses(const Snapshot& snapshot, ResourceId awaited, std::vector<Fact>& facts) {
  constexpr size_t kMaxMisusesListed = 4;
  size_t listed = 0;
  for (const Incident& incident : snapshot.incidents) {
    if (incident.target != awaited || !incident.stack) continue;
    const std::optional<Relation> relation = RelationOfMisuse(incident.kind);
    if (!relation) continue;
    facts.push_back({*relation, incident.actor, awaited, incident.stack});
    if (++listed == kMaxMisusesListed) return;
  }
}

void ExplainSignals(const Snapshot& snapshot, ActorId waiter, const Wait& wait,
                    std::vector<Fact>& facts) {
  const Resource& awaited = snapshot.resources[wait.resource];
  if (const std::optional<Signal>& signal = awaited.last_signal) {
    Relation relation = signal->is_sole ? Relation::kSoleSignaller : Relation::kSignalled;
    if (!signal->had_waiters && signal->is_only && signal->actor != waiter)
      relation = Relation::kSignalledNobody;
    if (HasMissedSignal(snapshot, waiter, wait)) relation = Relation::kSignalledEarly;
    facts.push_back({relation, signal->actor, wait.resource, signal->stack});
  } else if (awaited.knows_signallers && awaited.signallers.empty() && awaited.holds.empty() &&
             wait.patience == Patience::kForever) {
    facts.push_back({Relation::kNeverSignalled, waiter, wait.resource});
  }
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
    facts.push_back({RelationOf(hold.mode), hold.actor, wait.resource, hold.stack,
                     IsUnderstood(hold) ? hold.confidence : Confidence::kInferred});
    if (++listed == kMaxHoldersListed) break;
  }
  const auto lost = std::ranges::find_if(resource.holds, [&](const Hold& hold) {
    return snapshot.actors[hold.actor].fork_stack && include(hold);
  });
  if (lost != resource.holds.end()) {
    facts.push_back({Relation::kLeftByFork, lost->actor, wait.resource,
                     snapshot.actors[lost->actor].fork_stack});
  }
  ExplainSignals(snapshot, actor, wait, facts);
  ListMisuses(snapshot, wait.resource, facts);
}

const std::vector<const Hold*>& HoldIndex::Of(ActorId actor, ResourceId resource) {
  const auto [known, is_new] = holds_.try_emplace(resource);
  if (is_new) {
    for (const Hold& hold : snapshot_.resources[resource].holds)
      known->second[hold.actor].push_back(&hold);
  }
  return known->second[actor];
}

Finding NewFinding(Rule rule, Confidence confidence) {
  Finding finding{.confidence = confidence};
  SetRule(finding, rule);
  return finding;
}

Finding FindingFrom(const Incident& incident, Rule rule) {
  Finding finding = NewFinding(rule, incident.confidence);
  finding.count = incident.count;
  finding.culprits = {incident.actor};
  finding.objects = incident.objects;
  Particulars& particulars = finding.particulars;
  for (const HeldLock& held : incident.held) particulars.locks.push_back(held.lock);
  particulars.subjects = incident.subjects;
  particulars.target = incident.target;
  particulars.text = incident.text;
  particulars.overrun = incident.overrun;
  return finding;
}

bool IsWhollyUnderstood(const Snapshot& snapshot, const Incident& incident) {
  for (const HeldLock& held : incident.held) {
    if (!IsUnderstood(snapshot.resources[held.lock])) return false;
  }
  return IsUnderstood(incident) &&
         (!incident.target || IsUnderstood(snapshot.resources[*incident.target]));
}

}  // namespace waitgraph
