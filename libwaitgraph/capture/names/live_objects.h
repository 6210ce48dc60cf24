// Finds the objects around the resources that a process's threads hold or await now.
#pragma once

#include "libwaitgraph/capture/names/source_names.h"
#include "libwaitgraph/capture/target.h"

namespace waitgraph {

// Other resources are left alone, since their memory may have been put to another use.
void NameLiveObjects(const Snapshot& snapshot, ProcessId process, Target& target,
                     SourceNamer& namer);

}  // namespace waitgraph
