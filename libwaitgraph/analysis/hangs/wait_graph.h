// A snapshot's waits as a NeedGraph: a node for each actor, and two for each resource, since
// readers and writers wait for different holders.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "libwaitgraph/analysis/hangs/knots.h"
#include "libwaitgraph/analysis/hangs/wakers.h"
#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

class WaitGraph {
 public:
  // Whatever is not understood can go on and, with kProven, so can whatever is inferred.
  WaitGraph(const Snapshot& snapshot, Confidence trusted);

  const NeedGraph& graph() const { return graph_; }

  static uint32_t NodeOf(ActorId actor) { return static_cast<uint32_t>(actor); }
  uint32_t NodeOf(const Wait& wait) const;
  std::optional<ActorId> ActorAt(uint32_t node) const;
  std::optional<ResourceId> ResourceAt(uint32_t node) const;

  // Whether the wait is an edge of the graph.
  bool Binds(const Actor& actor, const Wait& wait) const;
  bool IsTrusted(const Hold& hold) const;

  // The only threads that could end `actor`'s wait for something that has no owner, if inferred.
  const Wakers* PresumedWakers(ActorId actor) const;

 private:
  void AddResource(ResourceId id, bool for_readers);
  void InferWakers();

  const Snapshot& snapshot_;
  Confidence trusted_;
  NeedGraph graph_;
  std::map<ActorId, Wakers> presumed_wakers_;
};

// For each process: whether no thread is running, and no timer or I/O can wake one.
std::vector<bool> FindFrozenProcesses(const Snapshot& snapshot);

}  // namespace waitgraph
