// Who is presumably the only one that could end a wait for something that has no owner.
#pragma once

#include <map>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

class WaitGraph;

struct Wakers {
  std::vector<ActorId> any_of;  // The waiter itself, if it waits for its own signal.
  bool is_tentative = false;
};

// Only for the waits that would then never end. `graph` says which waits and holds count.
std::map<ActorId, Wakers> PresumeWakers(const Snapshot& snapshot, const WaitGraph& graph);

}  // namespace waitgraph
