// Much C code frees an object with its mutex still locked, and no wrapper sees that.
#pragma once

#include <span>

#include "interpose/abi/ledger.h"

namespace waitgraph::shim {

// Whether the lock of the first hold is known to be gone, or no longer held. `holds` goes on with
// the later ones of the same thread, whose id is `tid`, or 0 if a fork may have changed that. It
// costs a system call.
bool IsHoldOver(std::span<const ledger::Hold> holds, int32_t tid);

}  // namespace waitgraph::shim
