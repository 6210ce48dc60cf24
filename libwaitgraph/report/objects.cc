#include "libwaitgraph/report/objects.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/narration.h"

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

bool RunsOnActor(const Moment& moment) {
  constexpr Transition kRuns[] = {Transition::kWorkerStarted, Transition::kTaskStarted,
                                  Transition::kTaskFinished, Transition::kStepInvoked,
                                  Transition::kStepReturned};
  return std::ranges::find(kRuns, moment.transition) != std::end(kRuns);
}

bool IsRecordOf(Relation act, Transition transition) {
  const bool is_start =
      transition == Transition::kTaskStarted || transition == Transition::kStepInvoked;
  switch (act) {
    case Relation::kDestroyed:
      return transition == Transition::kDestroyed;
    case Relation::kCompleted:
      return transition == Transition::kStepCompleted;
    case Relation::kRan:
      return is_start;
    case Relation::kPosted:
      return is_start || transition == Transition::kTaskQueued ||
             transition == Transition::kStepQueued;
    default:
      return false;
  }
}

}  // namespace

std::string DescribeObject(const TrackedObject& object) {
  std::string text = fmt::format(
      "object \"{}\"{} {} {}", object.name,
      object.generation > 1 ? fmt::format(", generation {},", object.generation) : "",
      object.is_current ? "is" : "was", SavedNameOf(object.unknowns, "phase", object.phase));
  if (object.queued + object.started == 0) return text;
  std::vector<std::string> counts;
  const auto add = [&](uint64_t count, std::string_view state) {
    if (count == 0) return;
    counts.push_back(fmt::format(
        "{} {}", counts.empty() ? Counted(count, "task") : std::to_string(count), state));
  };
  add(object.pending, "waiting to start");
  add(object.started - std::min(object.started, object.finished), "running");
  add(object.finished, "finished");
  add(object.queued - std::min(object.queued, object.started + object.pending), "dropped");
  return fmt::format("{}, with {}", text, JoinWords(counts));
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

std::string DescribeMoment(const Snapshot& snapshot, const Moment& moment) {
  return fmt::format("{} {} {}", DescribeTransition(moment), RunsOnActor(moment) ? "on" : "by",
                     DescribeActor(snapshot, moment.actor));
}

const Moment* FindFault(const Snapshot& snapshot, const Finding& finding) {
  if (finding.facts.empty() || IsAboutNow(finding.facts.front().relation)) return nullptr;
  const Fact& act = finding.facts.front();
  const Frame* site = SiteOf(snapshot, act.stack);
  for (const ObjectId id : finding.objects) {
    const std::vector<Moment>& timeline = snapshot.objects[id].timeline;
    const auto fault = std::find_if(timeline.rbegin(), timeline.rend(), [&](const Moment& moment) {
      const Frame* place = SiteOf(snapshot, moment.stack);
      return moment.actor == act.actor && IsRecordOf(act.relation, moment.transition) &&
             (site == nullptr || place == nullptr ||
              (place->file == site->file && place->line == site->line));
    });
    if (fault != timeline.rend()) return &*fault;
  }
  return nullptr;
}

std::string DescribeUnlistedFault(const Snapshot& snapshot, const Finding& finding) {
  if (finding.facts.empty() || IsAboutNow(finding.facts.front().relation) ||
      FindFault(snapshot, finding) != nullptr) {
    return "";
  }
  const Paragraph act{.actors = {finding.facts.front().actor},
                      .facts = std::span(finding.facts).first(1)};
  return DescribeSubject(snapshot, act, false) + " " + DescribeHead(snapshot, act);
}

std::string DescribeElapsed(const Moment& moment) {
  return fmt::format("+{}.{:03} ms", moment.elapsed_us / 1000, moment.elapsed_us % 1000);
}

}  // namespace waitgraph
