// What ends a deadlock: the cheapest actor to abort, and any lease or deadline in the cycle.
#pragma once

#include <vector>

#include "libwaitgraph/analysis/hangs/wait_graph.h"
#include "libwaitgraph/model/report.h"

namespace waitgraph {

// By ActorId: how many locks each is known to hold.
std::vector<uint32_t> CountHeldLocks(const Snapshot& snapshot);

// Among `culprits`, which are the knot's and not empty. In this order, it prefers one whose end
// frees all the others, one that is not a thread, the fewest locks held, and the shortest wait.
Victim ChooseVictim(const Snapshot& snapshot, const WaitGraph& graph, const Knot& knot,
                    const std::vector<ActorId>& culprits, const std::vector<uint32_t>& held_locks);

// Sets the time left and its timer, if one of the finding's edges ends by itself.
void NoteTimeLeft(const Snapshot& snapshot, Finding& finding);

}  // namespace waitgraph
