// A coroutine's callers on the stack only resumed it. Those that await it are in the heap.
#pragma once

#include <vector>

#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

// An address in the co_await of each coroutine that awaits the one whose code is at `pc`, innermost
// first, up to the one that has `local` in its frame. Empty unless every link is certain.
std::vector<Address> FindAwaiters(Symbolizer& symbolizer, const Memory& memory, Address pc,
                                  Address local);

}  // namespace waitgraph
