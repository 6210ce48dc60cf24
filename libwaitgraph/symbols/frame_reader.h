// Gives the frames of an unwound stack their variables.
#pragma once

#include "libwaitgraph/symbols/scope_index.h"
#include "libwaitgraph/symbols/unwinder.h"

namespace waitgraph {

// The result must outlive none of the four that are passed by reference after `registers`.
LiveStack ReadLiveStack(const Registers& registers, const Memory& memory, Symbolizer& symbolizer,
                        Unwinder& unwinder, dwarf::ScopeIndex& scopes, size_t max_frames);

}  // namespace waitgraph
