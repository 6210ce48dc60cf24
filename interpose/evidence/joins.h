// Joins that could have hung on a lock of the joiner's.
#pragma once

#include "interpose/core/recording.h"

namespace waitgraph::shim {

// The thread is getting a robust mutex whose holder has died, and so comes after all of that one.
void NoteOwnerDied(const Recording& recording, ledger::Pointer mutex);

// The calling thread has joined `joined`'s.
void NoteJoined(const Recording& recording, const ThreadSlot& joined, const Caller& caller);

}  // namespace waitgraph::shim
