// Who has signalled the things that have no owner, and whether their waiters are idle.
#pragma once

#include <optional>

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// Call once every wait has been added.
void AddSignallers(CaptureBuilder& builder);

// What the thread waits for, if nobody is known to hold or serve that.
std::optional<ResourceId> OwnerlessWaitOf(CaptureBuilder& builder, const Subject& waiter);

// `process` is the one whose ledger has `history`.
std::optional<Signal> LastSignalIn(CaptureBuilder& builder, ProcessId process,
                                   const SignalHistory& history);

}  // namespace waitgraph
