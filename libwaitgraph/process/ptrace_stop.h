// The one place that stops a thread of another process.
#pragma once

#include <sys/types.h>

#include <functional>

#include "libwaitgraph/platform/architecture.h"

namespace waitgraph {

using StopVisitor = std::function<void(const Registers&)>;

// Calls `visit` while the thread is stopped, unless it does not stop promptly or `is_safe`, which
// is asked at the last moment, says no.
void WhileStopped(pid_t tid, const std::function<bool()>& is_safe, const StopVisitor& visit);

}  // namespace waitgraph
