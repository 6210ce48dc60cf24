// Ranks the threads at the roots of the waits by how likely each is to be why nothing finishes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "libwaitgraph/model/cause.h"
#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

class CauseRanking {
 public:
  explicit CauseRanking(const Snapshot& snapshot);

  // Null if there is no thread.
  std::optional<Cause> MostLikely() const;

  // Among `starts` and whoever they wait for, however indirectly.
  std::optional<Cause> MostLikelyFrom(std::span<const ActorId> starts) const;

  // For each actor, whether it belongs in a report of `cause`. The others are bystanders.
  std::vector<bool> Involved(const Cause& cause) const;

 private:
  // From the least likely cause to the most.
  enum class Rank {
    kIdleWorker,
    kIdleMain,     // It, or what it waits for, sleeps or listens.
    kOtherWait,    // For one thing, but the main thread does not depend on it.
    kMainWait,     // The same, and it does.
    kOverdueWait,  // No idle program has such a wait.
    kAtWork,       // Whoever waits for something with no owner may be waiting for this.
    kFault,        // It has missed its signal, or loops with no change.
    kHoldsUpLock,
  };

  struct Follower {
    ActorId actor{};
    ResourceId needed{};
  };

  void AddWaits(ActorId id);
  void NoteFollowers(ResourceId id);
  std::vector<bool> Reach(std::vector<ActorId> starts, bool both_ways) const;
  bool HoldsUpLock(ActorId id) const;
  bool HoldsUpTeardown(ActorId id) const;
  CauseKind KindOf(ActorId id) const;
  Rank RankOf(ActorId id) const;
  Cause CauseAt(ActorId id) const;

  const Snapshot& snapshot_;
  std::vector<std::vector<ResourceId>> awaited_;  // By actor. Only those that have providers.
  std::vector<std::vector<ResourceId>> provided_;
  std::vector<std::vector<ActorId>> waiters_;  // By resource.
  std::vector<std::vector<ActorId>> providers_;
  std::vector<std::optional<Follower>> followers_;
  std::vector<ActorId> main_threads_;
  std::vector<bool> is_before_main_;  // It is a main thread, or one waits for it.
};

}  // namespace waitgraph
