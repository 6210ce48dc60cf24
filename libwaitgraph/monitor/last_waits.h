// What a process leaves in its ledger, if it ends before a look has shown it.
#pragma once

#include <vector>

#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/monitor/process_tree.h"
#include "libwaitgraph/monitor/watched_process.h"

namespace waitgraph {

// The waits in which a process ends, or null if there is none. One is settled if it has lasted, or
// is such that its age does not matter. The process may still be running its last code.
std::shared_ptr<Target> ReadLastWaits(const ProcessTree& tree, const WatchedProcess& process);

// The occurrences of the lock cycles among those.
std::vector<std::string> FindFinalCycles(const std::shared_ptr<Target>& target);

}  // namespace waitgraph
