// Waits on an interpreter's own locks, joins and conditions, which libc knows only as semaphores.
#pragma once

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

// Returns false if the thread is in no such wait.
bool AddInterpretedWait(CaptureBuilder& builder, const Subject& waiter);

}  // namespace waitgraph
