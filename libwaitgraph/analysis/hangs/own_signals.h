// A task that waits for a signal which its own worker would give once the task had returned. A
// worker that posts to itself and then idles has the same signaller, so the stacks must tell.
#pragma once

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

enum class OwnSignal {
  kNo,
  kNeedsStacks,
  kLikely,  // Unless another thread is about to signal it.
  kShown,
};

// Both are about the thread's first wait.
OwnSignal JudgeOwnSignal(const Snapshot& snapshot, ActorId waiter);
bool IsInsideTask(const Snapshot& snapshot, ActorId waiter);

}  // namespace waitgraph
