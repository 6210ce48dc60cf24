// The places at which a thread can be held up. Recipes spell these names, so they never change.
#pragma once

#include <cstdint>

// ROW(enumerator, name)
// clang-format off
#define WAITGRAPH_POINT_KINDS(ROW) \
  ROW(kLock, "lock") \
  ROW(kUnlock, "unlock") \
  ROW(kUnlocked, "unlocked") \
  ROW(kWait, "wait") \
  /* A condition wait has not got its mutex back at these two. */ \
  ROW(kWoken, "woken") \
  ROW(kTimedOut, "timeout") \
  ROW(kSignal, "signal") \
  ROW(kBroadcast, "broadcast") \
  ROW(kSignalled, "signalled") \
  /* Its stack is that of the thread's creation. */ \
  ROW(kStart, "start") \
  ROW(kCreated, "created") \
  ROW(kJoin, "join") \
  ROW(kFork, "fork") \
  ROW(kAllocate, "alloc") \
  ROW(kAnnotation, "annotation") \
  /* It has no stack. */ \
  ROW(kExit, "exit")
// clang-format on

namespace waitgraph {

#define WAITGRAPH_POINT_ENUMERATOR(enumerator, name) enumerator,
enum class PointKind : uint8_t { WAITGRAPH_POINT_KINDS(WAITGRAPH_POINT_ENUMERATOR) };
#undef WAITGRAPH_POINT_ENUMERATOR

}  // namespace waitgraph
