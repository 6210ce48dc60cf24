// The lock cycles that a process leaves in its ledger, if it ends before a look has shown them.
#pragma once

#include <vector>

#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/monitor/process_tree.h"
#include "libwaitgraph/monitor/watched_process.h"

namespace waitgraph {

// One survey for each, ready for Pipeline::Hang. The process may still be running its last code.
std::vector<Survey> FindFinalCycles(ProcessTree& tree, const WatchedProcess& process);

}  // namespace waitgraph
