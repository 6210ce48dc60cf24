// Drains and teardown steps as parts of the graph. A step is added only if a thread's wait leads to
// it, since a declared order alone blocks nobody.
#pragma once

#include <optional>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/waits/executors.h"

namespace waitgraph {

// The resource for a wait on the tracked object or the step. Null if that is gone.
std::optional<ResourceId> AddTeardownWait(CaptureBuilder& builder, ExecutorTable& executors,
                                          const Subject& waiter, const ledger::Object& awaited);

}  // namespace waitgraph
