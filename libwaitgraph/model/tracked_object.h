// An object whose shutdown is checked, with its timeline.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/model/unknown_values.h"

namespace waitgraph {

// clang-format off
#define WAITGRAPH_PHASES(ROW) \
  ROW(kRunning, "running") \
  ROW(kClosing, "closing") \
  ROW(kDraining, "draining") \
  ROW(kJoined, "joined") \
  ROW(kDestroyed, "destroyed")
// clang-format on
WAITGRAPH_NAMED_ENUM(Phase, WAITGRAPH_PHASES);

// clang-format off
#define WAITGRAPH_STEP_STATES(ROW) \
  ROW(kReady, "ready") \
  ROW(kQueued, "queued") \
  ROW(kInvoking, "invoking") \
  ROW(kWaiting, "waiting") \
  ROW(kCompleted, "completed")
// clang-format on
WAITGRAPH_NAMED_ENUM(StepState, WAITGRAPH_STEP_STATES);

// clang-format off
#define WAITGRAPH_TRANSITIONS(ROW) \
  ROW(kCreated, "created") \
  ROW(kWorkerStarted, "worker-started") \
  ROW(kClosed, "closed") \
  ROW(kDrainBegan, "drain-began") \
  ROW(kJoined, "joined") \
  ROW(kWorkerDetached, "worker-detached") \
  ROW(kDestroyed, "destroyed") \
  /* Of tasks, only the last of each of these three is known. */ \
  ROW(kTaskQueued, "task-queued") \
  ROW(kTaskStarted, "task-started") \
  ROW(kTaskFinished, "task-finished") \
  ROW(kStepQueued, "step-queued") \
  ROW(kStepInvoked, "step-invoked") \
  ROW(kStepReturned, "step-returned") \
  ROW(kStepCompleted, "step-completed")
// clang-format on
WAITGRAPH_NAMED_ENUM(Transition, WAITGRAPH_TRANSITIONS);

struct Moment {
  Transition transition = Transition::kCreated;
  std::string name;         // Of the task or the step.
  uint64_t elapsed_us = 0;  // Since the object's creation.
  ActorId actor{};
  std::optional<StackId> stack;
  UnknownValues unknowns;
};

struct StepStatus {
  std::string name;
  StepState state = StepState::kReady;
  std::vector<std::string> unmet;  // Prerequisites.
  bool is_destroyed = false;       // So it will never complete. This is not saved.
  UnknownValues unknowns;
};

struct TrackedObject {
  ProcessId process{};
  Address address{};
  std::string name;
  uint32_t generation = 1;  // It rises when the object is reused.
  Phase phase = Phase::kRunning;
  uint64_t queued = 0;
  uint64_t started = 0;
  uint64_t finished = 0;
  uint64_t pending = 0;  // Queued, and neither started nor dropped.
  std::vector<Moment> timeline;
  std::vector<StepStatus> steps;
  // The rest is known only of the present, not of an incident's time.
  bool is_current = false;
  std::vector<ActorId> workers;  // Those that have not exited.
  std::vector<ActorId> runners;  // Inside one of its tasks or steps.
  std::vector<ActorId> waiters;  // For its tasks or one of its steps.
  std::vector<std::string> borrowers;
  UnknownValues unknowns;
};

inline uint64_t InFlight(const TrackedObject& object) {
  return object.pending + object.started - object.finished;
}

// Whether it has been closed, is awaited, or has begun its steps, and has not got to the end.
bool IsShuttingDown(const TrackedObject& object);

}  // namespace waitgraph
