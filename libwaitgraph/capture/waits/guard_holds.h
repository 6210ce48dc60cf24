// Takes the holders of awaited locks, and where they took them, from the guards in their frames.
#pragma once

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// It also makes a wait inside a lock's own code a wait for that lock. Debug information is read for
// that only where a symbol suggests it, unless it `reads_every_wait`.
void AddGuardHolds(CaptureBuilder& builder, bool reads_every_wait);

}  // namespace waitgraph
