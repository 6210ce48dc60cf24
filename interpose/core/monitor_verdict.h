// Under a bare preload, how the first process ends the run.
#pragma once

#include <cstdint>

namespace waitgraph::shim {

// Early in a program. `first_pid` is 0 under `waitgraph run`.
void ExpectVerdict(uint64_t first_pid);

// In the first process, has the monitor finish its report, or says that it could not. Returns the
// status to exit with.
int StatusAtExit(int status);

}  // namespace waitgraph::shim
