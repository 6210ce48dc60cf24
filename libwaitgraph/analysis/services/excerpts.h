// Cuts a snapshot down to what another host may need. Stacks and processes keep their ids.
#pragma once

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// The global resources, who waits for them, and whatever those lead to.
void KeepOnlyGlobalWaits(Snapshot& snapshot);

// The incidents between services.
void KeepOnlyExchanges(Snapshot& snapshot);

}  // namespace waitgraph
