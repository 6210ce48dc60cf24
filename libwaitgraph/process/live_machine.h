// The machine that we run on, through /proc.
#pragma once

#include <memory>

#include "libwaitgraph/process/machine.h"

namespace waitgraph {

Machine& ThisMachine();

// Quicker for several looks at many threads, but it takes up to half of the descriptors that the
// process may have. For one thread only.
std::unique_ptr<Machine> ThisMachineKeepingFiles();

}  // namespace waitgraph
