// Code of the shim's that never returns, because a signal handler or a callback has left it by
// longjmp, an exception or pthread_exit.
#pragma once

#include <cstdint>

namespace waitgraph::shim {

// The thread, whose stack pointer is `sp`, is about to jump to a frame whose own is `target`.
void RecordJump(uint64_t sp, uint64_t target);

// The thread's routine is over, so nothing that the shim had begun on it will go on.
void CloseAllAbandoned();

// For a thread that finds a Recording open. Closes it, and returns true, if its frame is gone.
bool CloseRecordingIfAbandoned(uint64_t sp);

}  // namespace waitgraph::shim
