#include "libwaitgraph/capture/timelines.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

using ledger::Kind;
using ledger::Tracked;
using Identity = std::pair<ledger::Pointer, uint32_t>;

constexpr size_t kMaxCurrentObjects = 1000;
constexpr size_t kMaxStepsListed = 64;
constexpr size_t kMaxNamesListed = 16;

Identity IdentityOf(const ledger::Object& record) { return {record.address, record.generation}; }

class TimelineWriter {
 public:
  TimelineWriter(CaptureBuilder& builder, ProcessId process, const Tracked& record)
      : builder_(builder),
        start_us_(record.moments[ledger::kCreation].time_us),
        object_{.process = process,
                .address = Address{record.handle},
                .name = TextOf(record.name.text),
                .generation = record.reuses + 1,
                .phase = static_cast<Phase>(std::min(record.phase, ledger::Phase::kDestroyed)),
                .queued = record.queued,
                .started = record.started,
                .finished = std::min(record.finished, record.started),
                .pending = record.pending} {
    constexpr std::pair<ledger::MomentIndex, Transition> kTransitions[] = {
        {ledger::kCreation, Transition::kCreated},
        {ledger::kAdoption, Transition::kWorkerStarted},
        {ledger::kLastQueued, Transition::kTaskQueued},
        {ledger::kLastStarted, Transition::kTaskStarted},
        {ledger::kLastFinished, Transition::kTaskFinished},
        {ledger::kClosing, Transition::kClosed},
        {ledger::kDraining, Transition::kDrainBegan},
        {ledger::kJoining, Transition::kJoined},
        {ledger::kDetaching, Transition::kWorkerDetached},
        {ledger::kDestruction, Transition::kDestroyed}};
    for (const auto& [index, transition] : kTransitions) {
      Add(record.moments[index], transition,
          index >= ledger::kLastQueued ? TextOf(record.task_names[index - ledger::kLastQueued])
                                       : "");
    }
    if (HasHappened(record, ledger::kDestruction)) object_.phase = Phase::kDestroyed;
  }

  TrackedObject& object() { return object_; }

  void AddStep(const Tracked& step) {
    const std::string name = TextOf(step.name.text);
    object_.steps.push_back({name, StateOf(step)});
    Add(step.moments[ledger::kLastQueued], Transition::kStepQueued, name);
    Add(step.moments[ledger::kLastStarted], Transition::kStepInvoked, name);
    Add(step.moments[ledger::kLastFinished], Transition::kStepReturned, name);
    Add(step.moments[ledger::kCompletion], Transition::kStepCompleted, name);
  }

  ObjectId Finish() {
    std::ranges::stable_sort(object_.timeline, {}, &Moment::elapsed_us);
    return builder_.snapshot().objects.Add(std::move(object_));
  }

 private:
  void Add(const ledger::Moment& moment, Transition transition, std::string name) {
    if (moment.time_us == 0) return;
    object_.timeline.push_back({transition, std::move(name),
                                moment.time_us - std::min(start_us_, moment.time_us),
                                builder_.RecordedThread(object_.process, moment.thread),
                                builder_.SavedStack(object_.process, moment.site)});
  }

  CaptureBuilder& builder_;
  uint64_t start_us_;
  TrackedObject object_;
};

using StepsByOwner = std::map<Identity, std::vector<const Tracked*>>;

StepsByOwner GroupSteps(std::span<const Tracked> records) {
  StepsByOwner steps;
  for (const Tracked& record : records) {
    if (record.self.kind != Kind::kStep) continue;
    std::vector<const Tracked*>& own = steps[IdentityOf(record.owner)];
    if (own.size() < kMaxStepsListed) own.push_back(&record);
  }
  for (auto& [owner, own] : steps) {
    std::ranges::sort(own, {}, [](const Tracked* step) { return step->self.generation; });
  }
  return steps;
}

struct Involvement {
  std::vector<ActorId> workers;
  std::vector<ActorId> runners;
  std::vector<ActorId> waiters;
};

// By object. What a thread does with a step counts for the step's object.
std::map<Identity, Involvement> FindInvolvement(CaptureBuilder& builder, ProcessId process) {
  const Ledger& ledger = *builder.target(process).ledger;
  const auto object_of = [&](const ledger::Object& record) {
    const auto step = record.kind == Kind::kStep ? ledger.ReadTracked(record) : std::nullopt;
    return IdentityOf(step ? step->owner : record);
  };
  const auto add = [](std::vector<ActorId>& actors, ActorId actor) {
    if (actors.empty() || actors.back() != actor) actors.push_back(actor);
  };
  std::map<Identity, Involvement> involved;
  for (const Subject& subject : builder.subjects()) {
    const std::optional<LedgerThread>& thread = subject.thread.recorded;
    if (subject.process != process || !thread || subject.thread.state == RunState::kExited)
      continue;
    add(involved[IdentityOf(thread->owner)].workers, subject.actor);
    for (const ledger::Object& visit : thread->visits) {
      add(involved[object_of(visit)].runners, subject.actor);
    }
    for (const ledger::Wait& wait : thread->waits) {
      if (wait.object.kind == Kind::kTrackedObject || wait.object.kind == Kind::kStep) {
        add(involved[object_of(wait.object)].waiters, subject.actor);
      }
    }
  }
  return involved;
}

bool IsShuttingDown(const Tracked& object, std::span<const Tracked* const> steps) {
  if (object.phase != ledger::Phase::kRunning && object.phase != ledger::Phase::kDestroyed)
    return true;
  const auto is_open = [](const Tracked* step) {
    return StateOf(*step) != StepState::kCompleted && step->phase != ledger::Phase::kDestroyed;
  };
  const auto has_begun = [](const Tracked* step) { return StateOf(*step) != StepState::kReady; };
  return std::ranges::any_of(steps, is_open) && std::ranges::any_of(steps, has_begun);
}

std::vector<std::string> NamesOfUnfinished(const std::vector<Tracked>& records) {
  std::vector<std::string> names;
  for (const Tracked& record : records) {
    if (!HasHappened(record, ledger::kCompletion) && names.size() < kMaxNamesListed) {
      names.push_back(TextOf(record.name.text));
    }
  }
  return names;
}

}  // namespace

StepState StateOf(const Tracked& step) {
  if (HasHappened(step, ledger::kCompletion)) return StepState::kCompleted;
  if (step.started > step.finished) return StepState::kInvoking;
  if (step.pending != 0) return StepState::kQueued;
  return step.started > 0 ? StepState::kWaiting : StepState::kReady;
}

bool IsInside(const ThreadState& thread, const ledger::Object& record) {
  return thread.recorded && thread.state != RunState::kExited &&
         std::ranges::any_of(thread.recorded->visits, [&](const ledger::Object& visit) {
           return IsSameObject(visit, record);
         });
}

bool WorksFor(const ThreadState& thread, const ledger::Object& object) {
  return thread.recorded && thread.state != RunState::kExited &&
         IsSameObject(thread.recorded->owner, object);
}

CaptureBuilder::Found TrackedResource(CaptureBuilder& builder, ProcessId process, ResourceKind kind,
                                      const Tracked& record) {
  const CaptureBuilder::Found found = builder.ResourceAt(
      process, kind, Address{record.handle},
      builder.PlaceOf(process, Address{record.self.address}, false), record.self.generation);
  builder[found.id].name = TextOf(record.name.text);
  return found;
}

std::vector<ObjectId> AddTimelines(CaptureBuilder& builder, ProcessId process,
                                   std::span<const Tracked> records) {
  StepsByOwner steps = GroupSteps(records);
  std::vector<ObjectId> objects;
  for (const Tracked& record : records) {
    if (record.self.kind != Kind::kTrackedObject) continue;
    TimelineWriter writer(builder, process, record);
    for (const Tracked* step : steps[IdentityOf(record.self)]) writer.AddStep(*step);
    objects.push_back(writer.Finish());
  }
  return objects;
}

void AddCurrentObjects(CaptureBuilder& builder, ProcessId process) {
  const Ledger& ledger = *builder.target(process).ledger;
  const std::vector<Tracked> records = ledger.TrackedRecords();
  if (records.empty()) return;
  StepsByOwner steps = GroupSteps(records);
  std::map<Identity, Involvement> involved = FindInvolvement(builder, process);
  size_t count = 0;
  for (const Tracked& record : records) {
    if (record.self.kind != Kind::kTrackedObject) continue;
    const Identity identity = IdentityOf(record.self);
    if (!involved.contains(identity) && !IsShuttingDown(record, steps[identity])) continue;
    if (++count > kMaxCurrentObjects) continue;
    TimelineWriter writer(builder, process, record);
    TrackedObject& object = writer.object();
    for (const Tracked* step : steps[identity]) {
      writer.AddStep(*step);
      object.steps.back().unmet = NamesOfUnfinished(ledger.Prerequisites(*step));
    }
    object.is_current = true;
    object.workers = involved[identity].workers;
    object.runners = involved[identity].runners;
    object.waiters = involved[identity].waiters;
    object.borrowers = NamesOfUnfinished(ledger.Borrowers(record));
    writer.Finish();
  }
  if (count <= kMaxCurrentObjects) return;
  builder.snapshot().blind_spots.push_back(fmt::format(
      "{} has {} tracked objects in use or shutting down, and only the oldest {} are shown",
      DescribeProcess(builder.snapshot(), process), count, kMaxCurrentObjects));
}

}  // namespace waitgraph
