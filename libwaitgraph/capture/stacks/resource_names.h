// Names resources after the program's variables, and after its threads' whole stacks.
#pragma once

#include "libwaitgraph/capture/capture.h"

namespace waitgraph {

// Call once the stacks have been resolved.
void NameResources(Capture& capture);

}  // namespace waitgraph
