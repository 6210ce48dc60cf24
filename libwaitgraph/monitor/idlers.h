// A helper with nothing to do may read a pipe that nobody will write to, until a relative sends it
// a signal that it does not handle. By itself it looks just like a deadlock.
#pragma once

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/model/finding.h"

namespace waitgraph {

// Whether a proven hang is made of such waits, and another process could still act: by sending the
// signal, or by exiting under PR_SET_PDEATHSIG. Or it has set an alarm to end its wait. `tree` must
// have all of the processes.
bool MayIdleUntilKilled(const Capture& tree, const Finding& hang);

}  // namespace waitgraph
