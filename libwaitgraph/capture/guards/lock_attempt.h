// The lock that a thread's innermost frames are taking. Many locks sleep on something that is not
// inside them, so the kernel cannot tell.
#pragma once

#include <optional>
#include <string>

#include "libwaitgraph/capture/guards/guard_catalog.h"

namespace waitgraph {

struct LockAttempt {
  std::optional<LockExtent> lock;
  std::optional<ResourceKind> kind;  // Null for a type of lock that no runtime knows.
  std::optional<bool> is_shared;
  std::string container;   // Its type, if the lock is that of an element.
  size_t frame_count = 0;  // Of those that are part of the attempt, from the innermost.
};

// A thread that is taking a lock has one of the functions for it among this many frames.
inline constexpr size_t kFramesOfAnAttempt = 24;

std::optional<LockAttempt> FindLockAttempt(const LiveStack& stack, GuardCatalog& catalog);

}  // namespace waitgraph
