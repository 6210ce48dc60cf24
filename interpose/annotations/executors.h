// Declared executors, as the other annotations use them.
#pragma once

#include <optional>

#include "interpose/evidence/incidents.h"

namespace waitgraph::shim {

void ResetExecutors();

// The kind is kNone if `executor` is not one, which is reported.
ledger::Object FindExecutor(const Recording& recording, const void* executor, const Caller& caller);

// The same, but it may have been destroyed.
ledger::Object FindPastExecutor(const Recording& recording, const void* executor,
                                const Caller& caller);

bool HasStopped(const Recording& recording, const ledger::Object& executor);

// What to record if this thread is no place for the executor's code. Before and after its loop, the
// thread that created it or last ran it is such a place.
std::optional<IncidentReport> CheckAffinity(const Recording& recording,
                                            const ledger::Object& executor);

// Records a post to an executor that has stopped. It stands unless that is served again.
void RecordStrandedPost(const Recording& recording, const IncidentReport& report,
                        const Caller& caller);

}  // namespace waitgraph::shim
