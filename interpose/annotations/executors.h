// Declared executors, as the other annotations use them. All but the first need an open Recording.
#pragma once

#include <optional>

#include "interpose/recorder/incidents.h"

namespace waitgraph::shim {

void ResetExecutors();

// The kind is kNone if `executor` is not one, which is reported.
ledger::Object FindExecutor(const void* executor, const Caller& caller);

// The same, but it may have been destroyed.
ledger::Object FindPastExecutor(const void* executor, const Caller& caller);

bool HasStopped(const ledger::Object& executor);

// What to record if this thread is no place for the executor's code. Before and after its loop, the
// thread that created it or last ran it is such a place.
std::optional<IncidentReport> CheckAffinity(const ledger::Object& executor);

// Records a post to an executor that has stopped. It stands unless that is served again.
void RecordStrandedPost(const IncidentReport& report, const Caller& caller);

}  // namespace waitgraph::shim
