// The locks of allocators and of libc name no owner. But a thread that a signal has interrupted
// inside the same code, and that has not come back from the handler, presumably has the lock.
#pragma once

#include "libwaitgraph/capture/waits/holder_stacks.h"

namespace waitgraph {

// The row of the innermost of these frames that has one. Null if none has.
const LockedCalls* LockedCallsAmong(Target& target, std::span<const Address> pcs);

// Gives what `waiter` waits for such a holder, if it has none and just one thread fits.
void AddInterruptedHolder(CaptureBuilder& builder, HolderStacks& stacks, const Subject& waiter);

}  // namespace waitgraph
