// The shim's end of protocol::Starts. All of it is safe in the child of a vfork, and keeps errno.
#pragma once

#include "interpose/abi/starts.h"

namespace waitgraph::shim {

enum class StartsIn { kThisProcess, kNewProcess };

// Returns 0 if no note was posted.
protocol::StartKey AnnounceStart(const char* path, StartsIn where);

// Excuses that process, should it never take its note back.
void AnnounceSignal(int32_t pid);

// Does nothing for 0.
void TakeBackStart(protocol::StartKey key);

// Finds the note that announced this program.
protocol::StartKey OwnStartKey();

}  // namespace waitgraph::shim
