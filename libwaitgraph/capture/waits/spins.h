// Threads that spin for a lock which the shim has not recorded. The evidence is where all of their
// samples lie, and what the instructions there have found.
#pragma once

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// Returns whether it has given the thread a wait. That is on a spinlock with no holder yet, whose
// address is 0 if the samples do not show it.
bool AddSpinWait(CaptureBuilder& builder, const Subject& waiter);

}  // namespace waitgraph
