// The machine that we run on, through /proc.
#pragma once

#include "libwaitgraph/process/machine.h"

namespace waitgraph {

Machine& ThisMachine();

}  // namespace waitgraph
