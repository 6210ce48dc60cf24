// Knows a point by its stack, in terms that recur in every run: files, and offsets in them.
#pragma once

#include "interpose/abi/stage.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// For a new process.
void ResetPaths();

// Has the monitor find the places in all that is loaded, so that no thread waits for that later.
void AnnounceModules();

// The position of the calling thread's path among the stage's, or kNoRow.
uint32_t PathOfCall(const Recording& recording, PointKind kind, uint8_t held, const Caller& caller);

}  // namespace waitgraph::shim
