// The past: what the shim recorded as it happened.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/model/confidence.h"
#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/model/unknown_values.h"

namespace waitgraph {

struct HeldLock {
  ResourceId lock{};
  bool is_shared = false;
  std::optional<StackId> stack;
  std::optional<StackId> other_stack;  // Where the incident's other thread took it too.
};

// One of an exchange's latest occurrences, as the hashes that match it with others.
struct Trace {
  std::optional<Address> served;  // The request that was being served.
  std::optional<Address> called;
  std::optional<Address> pair;  // Two locks of one class. The low bit tells their order.
  uint64_t ms = 0;  // A call's deadline, or how long after the request began a lock was released.
};

struct Overrun {
  uint64_t actual_ms = 0;
  uint64_t limit_ms = 0;
};

// Something that happened `count` times at one place.
struct Incident {
  IncidentKind kind = IncidentKind::kSyncCall;
  Confidence confidence = Confidence::kProven;
  uint64_t count = 1;
  ActorId actor{};
  std::optional<StackId> stack;
  std::optional<ActorId> other;      // The thread that was joined, or that serves `target`.
  std::optional<ResourceId> origin;  // The executor whose task `actor` was running.
  std::optional<ResourceId> target;
  bool is_shared = false;  // It took `target` for reading.
  std::vector<HeldLock> held;
  std::string text;
  std::vector<ResourceId> subjects;  // The objects or steps that it is about.
  std::vector<ObjectId> objects;     // As they were at the time.
  std::vector<Trace> traces;
  std::optional<Overrun> overrun;
  UnknownValues unknowns;
};

}  // namespace waitgraph
