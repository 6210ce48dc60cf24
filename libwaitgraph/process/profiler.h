// Samples running threads through the kernel's profiler. Unlike a ptrace stop, that leaves no
// signal pending, so it cuts no system call short.
#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "libwaitgraph/process/process_view.h"

namespace waitgraph {

// A series for each thread, over a few milliseconds of its time. It is empty where perf_event_open
// is refused. A sample has a copy of the top of the stack, and reads all else from `memory`.
std::vector<std::vector<ThreadSample>> ProfileThreads(const std::vector<pid_t>& tids,
                                                      const std::shared_ptr<const Memory>& memory);

}  // namespace waitgraph
