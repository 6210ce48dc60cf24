// Which frame of a stack stands for it.
#pragma once

#include <optional>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// The position of the frame that a person would call the place: the innermost that is neither
// library code nor a lock wrapper. `frames.size()` if there is none.
size_t SiteIndex(const Stack& stack);

// That frame, or null.
const Frame* SiteOf(const Snapshot& snapshot, std::optional<StackId> stack);

}  // namespace waitgraph
