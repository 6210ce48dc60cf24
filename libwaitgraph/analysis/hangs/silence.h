// What the past signals of a condition variable, a semaphore or a futex say of a wait for it. None
// of it is a fault by itself: an idle worker's past looks the same.
#pragma once

#include <optional>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

enum class Silence {
  kEarlySignal,
  kSignallersBehind,  // Each waits for the waiter, perhaps through others.
  kOwnSignalsOnly,
  kSignallersExited,
  kNeverSignalled,
};

// Null if it is in no such wait, or somebody that has signalled it before could do so again.
std::optional<Silence> WhyUnwoken(const Snapshot& snapshot, ActorId waiter);

// Whether the last signal came too soon for this very wait to see it.
bool HasMissedSignal(const Snapshot& snapshot, ActorId waiter, const Wait& wait);

// Whether `actor` cannot go on before `waiter` has.
bool IsBehind(const Snapshot& snapshot, ActorId actor, ActorId waiter);

}  // namespace waitgraph
