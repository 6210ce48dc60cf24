// Joins that could have hung on a lock of the joiner's.
#pragma once

#include "interpose/core/recording.h"

namespace waitgraph::shim {

// The calling thread has joined `joined`'s.
void NoteJoined(const Recording& recording, const ThreadSlot& joined, const Caller& caller);

}  // namespace waitgraph::shim
