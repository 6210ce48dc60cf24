// Starting the shim in a program, and again in each forked child.
#pragma once

namespace waitgraph::shim {

// Returns whether this process has a ledger. Library constructors and allocators may reach a
// wrapper before the shim's own constructor has run.
bool EnsureProcessStarted();

// The handlers of quick_exit are not told its status.
void ExpectQuickExit(int status);

}  // namespace waitgraph::shim
