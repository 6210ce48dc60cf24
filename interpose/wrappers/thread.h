// What frameworks with thread classes of their own share with the pthread wrappers.
#pragma once

#include <cstdint>

#include "interpose/recorder/site.h"

namespace waitgraph::shim {

// The calling thread has joined `target`'s. Needs an open Recording.
void NoteJoined(const ThreadSlot& target, const Caller& caller);

// The calling thread is about to join itself, and probably to abort. Waits for the report.
void RecordSelfJoin(const Caller& caller);

}  // namespace waitgraph::shim
