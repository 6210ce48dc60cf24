// Findings about what is stuck now: deadlock, pool-starvation, abandoned-lock and dead-executor.
#pragma once

#include <chrono>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// How long a finding with an inferred edge must stand before it is reported.
inline constexpr std::chrono::milliseconds kSuspicionDelay{2000};

// Needs no names or stacks, so it can run before anything is symbolised.
std::vector<Finding> FindStuck(const Snapshot& snapshot);

// Whether no timer, I/O or running thread could end what `finding` describes.
bool IsHopeless(const Snapshot& snapshot, const Finding& finding);

// For a look at a process that nobody has said is overdue.
void DropIdleLookalikes(const Snapshot& snapshot, std::vector<Finding>& findings);

}  // namespace waitgraph
