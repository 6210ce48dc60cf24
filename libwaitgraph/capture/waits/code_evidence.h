// What the code on the threads' stacks says of who could end a wait, where no record does.
#pragma once

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// Lists the sleepers that may hold a lock or give a signal, leaves idle loops out of what a whole
// process is waited on for, and marks the condition waits that have no predicate.
void AddCodeEvidence(CaptureBuilder& builder);

}  // namespace waitgraph
