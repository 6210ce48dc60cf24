// Carries held locks across fork, and lets the features carry what is theirs.
#pragma once

#include "interpose/core/recording.h"

namespace waitgraph::shim {

// Call once in each program.
void WatchForks();

// The thread has just got its slot. Restores nothing unless it forked and ran the atfork handlers.
void RestoreStateAfterFork(const Recording& recording);

}  // namespace waitgraph::shim
