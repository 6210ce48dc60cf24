#include "libwaitgraph/analysis/stall_identity.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/analysis/hangs/activities.h"

namespace waitgraph {
namespace {

// A fact about whoever must go on before the paragraph's wait can end.
bool NamesAwaitedActor(const Fact& fact) {
  return !OpensParagraph(fact.relation) && !IsIncidental(fact.relation) &&
         fact.relation != Relation::kWhileHolding;
}

// Whether a thread that no other can wake, and that none is known to wait for, may be the cause.
bool MayCauseStall(const Snapshot& snapshot, const Actor& actor) {
  // Such as a shell that waits for the command, which then speaks for itself.
  const auto is_elsewhere = [&](const Hold& hold) {
    return snapshot.actors[hold.actor].process != actor.process;
  };
  if (std::ranges::any_of(actor.waits, [&](const Wait& wait) {
        return std::ranges::any_of(snapshot.resources[wait.resource].holds, is_elsewhere);
      }))
    return false;
  return IsMainThread(snapshot, actor) || IsComputing(snapshot, actor) ||
         actor.activity == Activity::kUninterruptible ||
         (actor.activity == Activity::kInput && !IsListening(actor));
}

}  // namespace

std::vector<Fact> FactsThatIdentifyStall(const Snapshot& snapshot, const Finding& stall) {
  std::set<ActorId> awaited;
  for (const Fact& fact : stall.facts) {
    if (NamesAwaitedActor(fact)) awaited.insert(fact.actor);
  }
  std::vector<Fact> facts = stall.facts;
  std::erase_if(facts, [&](const Fact& fact) {
    const Actor& actor = snapshot.actors[fact.actor];
    if (actor.activity == Activity::kBlocked || NamesAwaitedActor(fact)) return false;
    // The other locks of a thread that can move are those of one moment.
    if (!OpensParagraph(fact.relation)) return true;
    return !awaited.contains(fact.actor) && !MayCauseStall(snapshot, actor);
  });
  return facts;
}

}  // namespace waitgraph
