// A cycle among the orders in which a process has taken its locks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/model/incident.h"
#include "libwaitgraph/model/unknown_values.h"

namespace waitgraph {

// Why a cycle of acquisitions cannot become a deadlock.
// clang-format off
#define WAITGRAPH_EXCUSES(ROW) \
  ROW(kGate, "gate") \
  ROW(kGivesUp, "gives-up") \
  ROW(kOneThread, "one-thread") \
  ROW(kSequence, "sequence") \
  ROW(kReaders, "readers") \
  ROW(kOtherLock, "other-lock") \
  ROW(kAwaited, "awaited") \
  ROW(kOneWorker, "one-worker")
// clang-format on
WAITGRAPH_NAMED_ENUM(Excuse, WAITGRAPH_EXCUSES);

struct OrderEdge {
  ActorId actor{};
  ResourceId lock{};
  bool is_shared = false;
  std::optional<StackId> stack;
  std::optional<HeldLock> held;  // Null for a writer that only queues between two readers.
};

struct OrderCycle {
  std::vector<OrderEdge> edges;
  std::optional<Excuse> excuse;
  uint64_t count = 1;
  UnknownValues unknowns;
};

}  // namespace waitgraph
