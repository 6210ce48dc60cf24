// What has become of the code that took a lock: a signal has interrupted it, its fiber has yielded,
// or it has returned. Only locks that are waited for are looked into.
#pragma once

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// Also finds the holders of the allocator's and libc's locks, where signals explain those.
void AddStandings(CaptureBuilder& builder);

}  // namespace waitgraph
