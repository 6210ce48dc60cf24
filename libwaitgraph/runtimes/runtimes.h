// Owners that other runtimes keep in their own memory, where no wrapper sees them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "libwaitgraph/process/target.h"

namespace waitgraph {

// If `condvar` is the one on which CPython 3.8 or later waits for its GIL: the inner tid of the
// GIL's holder, or 0 if that is not known.
std::optional<pid_t> GilHolder(Target& target, Address condvar);

// The inner tid of the thread that is running a serial dispatch queue, or 0.
pid_t DispatchQueueOwner(const Target& target, Address queue);

// Addresses that include the mutex of each Asio strand whose handler is on the stack above `sp`.
std::vector<Address> MutexesOfRunningStrands(Target& target, Address sp);

}  // namespace waitgraph
