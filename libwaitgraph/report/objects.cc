#include "libwaitgraph/report/objects.h"

#include <fmt/format.h>

#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

std::string InQuotes(const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) quoted.push_back(fmt::format("\"{}\"", name));
  return JoinWords(quoted);
}

std::string NamesOfActors(const Snapshot& snapshot, const std::vector<ActorId>& actors) {
  std::vector<std::string> names;
  names.reserve(actors.size());
  for (const ActorId actor : actors) names.push_back(DescribeActor(snapshot, actor));
  return JoinWords(names);
}

}  // namespace

std::string DescribeObject(const TrackedObject& object) {
  std::string text = fmt::format(
      "object \"{}\"{} {} {}", object.name,
      object.generation > 1 ? fmt::format(", generation {},", object.generation) : "",
      object.is_current ? "is" : "was", SavedNameOf(object.unknowns, "phase", object.phase));
  if (object.queued + object.started == 0) return text;
  return fmt::format("{}, with {} in flight ({} queued, {} started, {} finished)", text,
                     Counted(InFlight(object), "task"), object.queued, object.started,
                     object.finished);
}

std::vector<std::string> DescribeObstacles(const Snapshot& snapshot, const TrackedObject& object) {
  std::vector<std::string> obstacles;
  if (object.started > object.finished) {
    obstacles.push_back(
        Counted(object.started - object.finished, "running task") +
        (object.runners.empty() ? "" : " on " + NamesOfActors(snapshot, object.runners)));
  }
  if (object.pending > 0) obstacles.push_back(Counted(object.pending, "queued task"));
  if (!object.workers.empty()) {
    obstacles.push_back("the exit of its worker " + NamesOfActors(snapshot, object.workers));
  }
  for (const StepStatus& step : object.steps) {
    if (step.state == StepState::kCompleted) continue;
    obstacles.push_back(fmt::format(
        "step \"{}\", which is {}{}", step.name, SavedNameOf(step.unknowns, "state", step.state),
        step.unmet.empty() ? "" : " and comes after " + InQuotes(step.unmet)));
  }
  if (!object.borrowers.empty()) obstacles.push_back("its borrower " + InQuotes(object.borrowers));
  if (obstacles.empty()) {
    const bool is_joined = object.phase == Phase::kJoined || object.phase == Phase::kDestroyed;
    obstacles.emplace_back(is_joined ? "its owner to destroy it" : "its owner to join it");
  }
  return obstacles;
}

std::string DescribeTransition(const Moment& moment) {
  const std::string name = moment.name.empty() ? "" : fmt::format(" \"{}\"", moment.name);
  switch (moment.transition) {
    // clang-format off
    case Transition::kCreated: return "created";
    case Transition::kWorkerStarted: return "worker started";
    case Transition::kClosed: return "closed";
    case Transition::kDrainBegan: return "drain began";
    case Transition::kJoined: return "joined";
    case Transition::kWorkerDetached: return "worker detached";
    case Transition::kDestroyed: return "destroyed";
    case Transition::kTaskQueued: return "last task" + name + " queued";
    case Transition::kTaskStarted: return "last task" + name + " started";
    case Transition::kTaskFinished: return "last task" + name + " finished";
    case Transition::kStepQueued: return "step" + name + " queued";
    case Transition::kStepInvoked: return "step" + name + " invoked";
    case Transition::kStepReturned: return "step" + name + " returned";
    case Transition::kStepCompleted: return "step" + name + " completed";
      // clang-format on
  }
  return std::string(SavedNameOf(moment.unknowns, "transition", moment.transition)) + name;
}

std::string DescribeElapsed(const Moment& moment) {
  return fmt::format("+{}.{:03} ms", moment.elapsed_us / 1000, moment.elapsed_us % 1000);
}

}  // namespace waitgraph
