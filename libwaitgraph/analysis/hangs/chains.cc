#include "libwaitgraph/analysis/hangs/chains.h"

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"

namespace waitgraph {
namespace {

// Walks from holders to their waiters, through each resource once.
class ChainIndex {
 public:
  explicit ChainIndex(const Snapshot& snapshot)
      : snapshot_(snapshot), held_(snapshot.actors.size()), waiters_(snapshot.resources.size()) {
    for (const ResourceId id : snapshot.resources.ids()) {
      for (const Hold& hold : snapshot.resources[id].holds) held_[Index(hold.actor)].push_back(id);
    }
    for (const ActorId id : snapshot.actors.ids()) {
      for (const Wait& wait : snapshot.actors[id].waits) {
        waiters_[Index(wait.resource)].push_back(id);
      }
    }
  }

  const std::vector<ResourceId>& HeldBy(ActorId actor) const { return held_[Index(actor)]; }

  bool IsRoot(ActorId actor) const {
    return std::ranges::all_of(snapshot_.actors[actor].waits, [&](const Wait& wait) {
      return snapshot_.resources[wait.resource].holds.empty();
    });
  }

  bool IsAwaited(ActorId actor) const {
    return std::ranges::any_of(HeldBy(actor),
                               [&](ResourceId held) { return !waiters_[Index(held)].empty(); });
  }

  // Appends `root` and whoever is behind it, unless they are listed already.
  void ListChain(ActorId root, std::vector<bool>& is_listed, std::vector<ActorId>& order) {
    std::vector<ActorId> pending{root};
    while (!pending.empty()) {
      const ActorId actor = pending.back();
      pending.pop_back();
      if (is_listed[Index(actor)]) continue;
      is_listed[Index(actor)] = true;
      order.push_back(actor);
      for (const ResourceId held : HeldBy(actor)) {
        std::vector<ActorId>& waiters = waiters_[Index(held)];
        pending.insert(pending.end(), waiters.rbegin(), waiters.rend());
        waiters.clear();
      }
    }
  }

 private:
  const Snapshot& snapshot_;
  std::vector<std::vector<ResourceId>> held_;
  std::vector<std::vector<ActorId>> waiters_;
};

std::vector<ActorId> ChainOrder(const Snapshot& snapshot, ChainIndex index,
                                std::optional<ActorId> first) {
  std::vector<ActorId> starts = snapshot.actors.ids();
  std::vector<int> rank(starts.size());
  for (const ActorId actor : starts) {
    const bool is_root = index.IsRoot(actor);
    rank[Index(actor)] = !is_root ? 1 : index.IsAwaited(actor) ? 0 : 2;
  }
  std::ranges::stable_sort(starts, {}, [&](ActorId actor) { return rank[Index(actor)]; });
  std::vector<bool> is_listed(starts.size());
  std::vector<ActorId> order;
  if (first) index.ListChain(*first, is_listed, order);
  for (const ActorId start : starts) index.ListChain(start, is_listed, order);
  return order;
}

void ExplainThread(const Snapshot& snapshot, const ChainIndex& index, ActorId id,
                   std::vector<Fact>& facts) {
  constexpr size_t kMaxLocksListed = 8;
  const Actor& actor = snapshot.actors[id];
  if (actor.waits.empty()) facts.push_back({Relation::kIs, id, {}, actor.stack});
  for (const Wait& wait : actor.waits) {
    if (wait.is_relock && snapshot.resources[wait.resource].holds.empty()) continue;
    ExplainWait(
        snapshot, id, wait, [](const Hold&) { return true; }, facts);
  }
  size_t listed = 0;
  for (const ResourceId held : index.HeldBy(id)) {
    const Resource& lock = snapshot.resources[held];
    if (!IsLock(lock.kind) || lock.kind == ResourceKind::kOnce) continue;
    const auto hold = std::ranges::find(lock.holds, id, &Hold::actor);
    if (hold->mode == HoldMode::kQueued) continue;
    facts.push_back({Relation::kWhileHolding, id, held, hold->stack});
    if (++listed == kMaxLocksListed) break;
  }
}

}  // namespace

std::vector<Fact> WaitChains(const Snapshot& snapshot, const std::vector<Finding>& findings,
                             std::optional<ActorId> first) {
  std::vector<bool> is_wanted(snapshot.actors.size(), true);
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::kError) continue;
    for (const ActorId culprit : finding.culprits) is_wanted[Index(culprit)] = false;
    for (const Fact& wait : finding.blocked) is_wanted[Index(wait.actor)] = false;
  }
  std::vector<Fact> chains = ChainsAmong(snapshot, is_wanted, first);
  // Of a thread that may well be idle, that is no news.
  std::erase_if(chains, [&](const Fact& fact) {
    return fact.relation == Relation::kNeverSignalled && fact.actor != first;
  });
  return chains;
}

std::vector<Fact> ChainsAmong(const Snapshot& snapshot, const std::vector<bool>& is_wanted,
                              std::optional<ActorId> first) {
  const ChainIndex index(snapshot);
  std::vector<Fact> facts;
  for (const ActorId id : ChainOrder(snapshot, index, first)) {
    const Actor& actor = snapshot.actors[id];
    if (actor.kind != ActorKind::kProcess && !IsGone(actor) && is_wanted[Index(id)]) {
      ExplainThread(snapshot, index, id, facts);
    }
  }
  return facts;
}

}  // namespace waitgraph
