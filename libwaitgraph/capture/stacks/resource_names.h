// Names resources after the program's variables, and after its threads' whole stacks.
#pragma once

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/capture/names/source_names.h"

namespace waitgraph {

// Call once the stacks have been resolved.
void NameResources(Capture& capture, const ResolveOptions& options,
                   const SourceNamer::Locate& locate);

}  // namespace waitgraph
