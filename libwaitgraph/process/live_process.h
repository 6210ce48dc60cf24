// A live process, through /proc and, for a stop, ptrace.
#pragma once

#include "libwaitgraph/process/machine.h"

namespace waitgraph {

absl::StatusOr<std::unique_ptr<ProcessView>> ReadLiveProcess(Machine& machine, pid_t pid);

// The error for a process that was there a moment ago.
absl::Status ExitedWhileRead(pid_t pid);

}  // namespace waitgraph
