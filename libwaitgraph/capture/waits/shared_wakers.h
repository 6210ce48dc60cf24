// Condition variables and semaphores in shared memory, whose other users may have died.
#pragma once

#include <optional>

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// Call after AddSignallers. A process that has ended counts if its ledger is among the targets.
void AddSharedWakers(CaptureBuilder& builder);

// The word in shared memory on which the thread has settled to sleep with no timeout.
std::optional<Address> SharedWordAwaitedBy(const Target& target, const ThreadState& thread);

// Whether the word may lie in that object of a process that has ended. Its mappings have ended with
// it, so only the offset in a page is left to compare.
bool MayLieIn(Address word, Address object);

}  // namespace waitgraph
