// Tells whether the calling thread is on the call path of a saved stack, without unwinding either.
//
// A frame's size follows from its code. So a stack that has every code address of the saved one at
// the same distance from its stack pointer has the same frames. Addresses that earlier calls left
// behind can make one path look like two, but never two like one.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// `count` positions of code addresses among the words of the saved stack follow it.
struct CallPath {
  CallPath* next;
  const ledger::SavedSite* saved;
  uint32_t thread;  // The serial of the one that saved it.
  uint32_t count;
};

// Null without room.
CallPath* NewCallPath(const Recording& recording, const ledger::SavedSite& saved);

// `size` bytes from `sp` on are inside the thread's stack window.
bool IsOnPath(const CallPath& path, uint64_t sp, uint64_t size);

}  // namespace waitgraph::shim
