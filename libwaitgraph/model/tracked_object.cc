#include "libwaitgraph/model/tracked_object.h"

namespace waitgraph {

bool IsShuttingDown(const TrackedObject& object) {
  if (object.phase != Phase::kRunning && object.phase != Phase::kDestroyed) return true;
  bool has_open_step = false;
  bool has_begun = false;
  for (const StepStatus& step : object.steps) {
    has_open_step |= step.state != StepState::kCompleted && !step.is_destroyed;
    has_begun |= step.state != StepState::kReady;
  }
  return !object.waiters.empty() || (has_open_step && has_begun);
}

}  // namespace waitgraph
