// Why some processes have not finished, as far as that can be told without a cycle.
#pragma once

#include <cstdint>
#include <optional>

#include "libwaitgraph/model/ids.h"

namespace waitgraph {

enum class Outlook : uint8_t { kIdle, kProgress, kHeldUp };

// What the thread at the root of the waits is doing.
enum class CauseKind : uint8_t {
  kAtRest,  // Between tasks, for all that is known.
  kWorking,
  kLooping,
  kWaiting,
  kUnknownHolder,
  kLibraryCall,
  kAloneAfterFork,
  kClosedDescriptor,
  kUnansweredCall,  // Its executor has gone back to idling.
  // What the past signals say of its wait.
  kEarlySignal,
  kSignallersBehind,
  kOwnSignalsOnly,
  kSignallersExited,
  kNeverSignalled,
};

struct Cause {
  Outlook outlook = Outlook::kIdle;
  CauseKind kind = CauseKind::kAtRest;
  ActorId root{};
  std::optional<ActorId> follower;   // The first that waits for it.
  std::optional<ResourceId> needed;  // What the follower waits for.
};

}  // namespace waitgraph
