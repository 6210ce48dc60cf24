// Hangs in a library that are no cycle: a call that should have returned, and a pool that is full.
#pragma once

#include <optional>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Threads that the call or the pool does not need have no say in it.
std::optional<Finding> FindLibraryStall(const Snapshot& snapshot);

}  // namespace waitgraph
