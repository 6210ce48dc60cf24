// The kernel shows only the pc and the stack pointer of a sleeping thread, and code that keeps a
// frame pointer cannot be unwound from those. A stop would give it, but ends some calls with EINTR.
#pragma once

#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

// Unwinds, and works the frame pointer out from the stack where `registers` lack it. `code` is the
// process's memory.
Backtrace UnwindSleeper(Symbolizer& symbolizer, Registers& registers, const Memory& stack,
                        const Memory& code, size_t max_frames);

}  // namespace waitgraph
