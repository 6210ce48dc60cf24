// Runs a function in a session of its own, below a process that ends whatever it leaves behind.
#pragma once

#include <absl/functional/function_ref.h>
#include <sys/types.h>

#include <csignal>

namespace waitgraph {

// To a keeper. SIGTERM it passes on first, and gives a little time.
inline constexpr int kEndAtOnce = SIGUSR1;

// Blocks the signals that interrupt a search, and SIGCHLD, and returns them. A kept function gets
// the mask and the actions from before the first call.
sigset_t BlockSignalsOfSearch();

// Returns the keeper's pid, or -1. The keeper ends as the function's process did, once no
// descendant is left. It also ends them if the caller dies.
pid_t StartKept(absl::FunctionRef<int()> function);

}  // namespace waitgraph
