// musl has no unwind tables, so a walk that starts in it must search the stack for its caller.
#pragma once

#include <optional>

#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

// `registers.pc` has no tables. The second frame is the start of the function that was called, and
// those between the two are left out. `code` is the process's memory.
std::optional<Backtrace> UnwindUntabled(Symbolizer& symbolizer, const Registers& registers,
                                        const Memory& stack, const Memory& memory,
                                        size_t max_frames);

}  // namespace waitgraph
