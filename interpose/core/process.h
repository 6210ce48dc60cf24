// Starting the shim in a program, and again in each forked child.
#pragma once

namespace waitgraph::shim {

// Returns whether this process has a ledger. Library constructors and allocators may reach a
// wrapper before the shim's own constructor has run.
bool EnsureProcessStarted();

// Under a bare preload, has the monitor finish its report when the first process exits. Returns the
// status to exit with.
int StatusAtExit(int status);

}  // namespace waitgraph::shim
