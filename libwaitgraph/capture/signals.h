// Whether a signal could make a process act while all of its threads are stuck.
#pragma once

#include <set>

#include "libwaitgraph/capture/target.h"

namespace waitgraph {

// Whether it handles a signal that can come unprompted, and that some thread does not block.
// `stuck_children` are known not to exit.
bool MayRunHandler(const Target& target, const std::set<pid_t>& stuck_children = {});

}  // namespace waitgraph
