// Whether the function that took a lock is still there to release it. Returning with a lock is
// often lawful, so it counts as a slip only on the evidence of the code itself.
#pragma once

#include "libwaitgraph/capture/stacks/call_index.h"
#include "libwaitgraph/capture/stacks/stack_reader.h"

namespace waitgraph {

enum class TakersFate {
  kMayRelease,     // It or another function on the stack, for all that is known.
  kSuspended,      // It is a coroutine or switches stacks, and is not on this one.
  kReturnedEarly,  // It unlocks further down, but has returned, and no caller would unlock for it.
  kNowhere,        // It is unknown or may be a helper, and no function on the stack unlocks at all.
};

// `taken` is where the thread took the lock, or empty if that is unknown. `live` is where it is
// now.
TakersFate FindFateOfTaker(Target& target, CallIndex& calls, const RawStack& taken,
                           const RawStack& live);

// Whether one of the program's functions among these is seen to.
bool MayReleaseALock(Target& target, CallIndex& calls, std::span<const Address> pcs);

}  // namespace waitgraph
