// The part of a thread's stack that the shim may read directly. A program can put a guard page
// anywhere in its stack, as around a fiber's, so the window gives way to every such call.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/core/recording.h"

namespace waitgraph::shim {

// The thread has just got its slot. One that has come through a fork keeps its window.
void OpenStackWindow(ThreadState& thread);

// Call before the range stops being readable. `sp` is the caller's stack pointer.
void NarrowOwnStackWindow(const void* start, size_t size, uint64_t sp);

// The same, and for every other thread. It looks at each of them.
void NarrowStackWindows(const void* start, size_t size, uint64_t sp);

// Call once the range is readable again.
void WidenOwnStackWindow(const void* start, size_t size);

// Whether the address is in the thread's own stack, and not in a fiber's or the like elsewhere.
inline bool IsInOwnStack(const ThreadState& thread, uint64_t address) {
  return address >= thread.stack.low && address < thread.stack.high;
}

}  // namespace waitgraph::shim
