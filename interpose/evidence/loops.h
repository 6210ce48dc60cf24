// Event loops that a library runs, where no single task is seen.
#pragma once

#include "interpose/abi/ledger.h"
#include "interpose/platform/caller.h"

namespace waitgraph::shim {

// What a post to a loop means when it comes from the loop's own thread.
enum class OwnLoop {
  kCounts,
  kRunsAtOnce,
  kCountsInLibrary,  // It is routine, and counts only if the library that posted goes on to wait.
};

void RecordLoopTurn(const ledger::Object& loop);

// Qt sets a loop up on the thread that will run it, and that thread may block before its first
// turn.
void RecordLoopIfQts(const ledger::Object& loop, const Caller& caller);

void RecordLoopPost(const ledger::Object& loop, OwnLoop own, const Caller& caller);

}  // namespace waitgraph::shim
