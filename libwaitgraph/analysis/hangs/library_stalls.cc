#include "libwaitgraph/analysis/hangs/library_stalls.h"

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"

namespace waitgraph {
namespace {

bool IsInUntimedWait(const Actor& actor) {
  return actor.is_settled && IsUnderstood(actor) &&
         (actor.activity == Activity::kBlocked || actor.activity == Activity::kInput);
}

// `first` and every thread that it waits for in turn. Empty if one of them may go on, or if one
// waits for another process.
std::vector<ActorId> StandingChainFrom(const Snapshot& snapshot, ActorId first) {
  std::vector<ActorId> chain{first};
  std::vector<bool> is_listed(snapshot.actors.size());
  is_listed[Index(first)] = true;
  for (size_t i = 0; i < chain.size(); ++i) {
    const Actor& actor = snapshot.actors[chain[i]];
    if (!IsInUntimedWait(actor)) return {};
    for (const Wait& wait : actor.waits) {
      for (const Hold& hold : snapshot.resources[wait.resource].holds) {
        const Actor& holder = snapshot.actors[hold.actor];
        if (holder.process != actor.process) return {};
        if (holder.kind == ActorKind::kProcess || IsGone(holder) || is_listed[Index(hold.actor)])
          continue;
        is_listed[Index(hold.actor)] = true;
        chain.push_back(hold.actor);
      }
    }
  }
  return chain;
}

Finding ExplainChain(const Snapshot& snapshot, Rule rule, ResourceId subject,
                     std::vector<ActorId> chain) {
  Finding finding = NewFinding(rule, Confidence::kInferred);
  finding.particulars.subjects = {subject};
  for (const ActorId id : chain) {
    const Actor& actor = snapshot.actors[id];
    if (actor.waits.empty()) finding.facts.push_back({Relation::kIs, id, {}, actor.stack});
    for (const Wait& wait : actor.waits) {
      ExplainWait(
          snapshot, id, wait, [](const Hold&) { return true; }, finding.facts);
    }
  }
  finding.culprits = std::move(chain);
  return finding;
}

// A job that waits for input may be meant to, and its input is not a later job's to provide.
bool AreAllBlockedWithin(const Snapshot& snapshot, const Resource& pool) {
  return !pool.holds.empty() && std::ranges::none_of(pool.holds, [&](const Hold& worker) {
    return snapshot.actors[worker.actor].waits.empty();
  });
}

std::optional<Finding> FindStallOf(const Snapshot& snapshot, ActorId id) {
  const Actor& actor = snapshot.actors[id];
  if (!actor.library_call || actor.waits.empty()) return std::nullopt;
  const ResourceId subject = actor.waits.front().resource;
  const Resource& awaited = snapshot.resources[subject];
  const bool is_full_pool = awaited.backlog > 0U && AreAllBlockedWithin(snapshot, awaited);
  const bool is_overdue = actor.library_call->is_meant_to_end && awaited.need != Need::kUnknown;
  if (!is_full_pool && !is_overdue) return std::nullopt;
  std::vector<ActorId> chain = StandingChainFrom(snapshot, id);
  if (chain.empty()) return std::nullopt;
  Finding finding = ExplainChain(snapshot, is_full_pool ? Rule::kBlockedPool : Rule::kStalledCall,
                                 subject, std::move(chain));
  finding.particulars.text = actor.library_call->function;
  return finding;
}

}  // namespace

std::optional<Finding> FindLibraryStall(const Snapshot& snapshot) {
  std::optional<Finding> longest;
  for (const ActorId id : snapshot.actors.ids()) {
    std::optional<Finding> stall = FindStallOf(snapshot, id);
    if (stall && (!longest || stall->culprits.size() > longest->culprits.size()))
      longest = std::move(stall);
  }
  return longest;
}

}  // namespace waitgraph
