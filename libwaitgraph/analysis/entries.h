// Names for the threads and executors that the program has not named.
#pragma once

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// Calls each after the function that its thread began in, where a whole stack shows that.
void NameByEntryFunctions(Snapshot& snapshot);

}  // namespace waitgraph
