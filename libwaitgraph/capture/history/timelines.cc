#include "libwaitgraph/capture/history/timelines.h"

#include <algorithm>
#include <map>

namespace waitgraph {
namespace {

using ledger::Kind;
using ledger::Tracked;
using Identity = std::pair<ledger::Pointer, uint32_t>;

constexpr size_t kMaxCurrentObjects = 1000;
constexpr size_t kMaxStepsListed = 64;
constexpr size_t kMaxNamesListed = 16;

Identity IdentityOf(const ledger::Object& record) { return {record.address, record.generation}; }

Phase PhaseOf(const Tracked& object) {
  switch (object.phase) {
    // clang-format off
    case ledger::Phase::kRunning: return Phase::kRunning;
    case ledger::Phase::kClosing: return Phase::kClosing;
    case ledger::Phase::kDraining: return Phase::kDraining;
    case ledger::Phase::kJoined: return Phase::kJoined;
    default: return Phase::kDestroyed;
      // clang-format on
  }
}

StepStatus StatusOfStep(const Tracked& step) {
  return {.name = TextOf(step.name.text),
          .state = StateOf(step),
          .is_destroyed = step.phase == ledger::Phase::kDestroyed};
}

class TimelineWriter {
 public:
  TimelineWriter(CaptureBuilder& builder, ProcessId process, const Tracked& record)
      : builder_(builder),
        start_us_(record.moments[ledger::kCreation].time_us),
        object_{.process = process,
                .address = Address{record.handle},
                .name = TextOf(record.name.text),
                .generation = record.reuses + 1,
                .phase = PhaseOf(record),
                .queued = record.queued,
                .started = record.started,
                .finished = std::min(record.finished, record.started),
                .pending = record.pending} {
    const auto& moments = record.moments;
    const auto& [queued, started, finished] = record.task_names;
    Add(moments[ledger::kCreation], Transition::kCreated);
    Add(moments[ledger::kAdoption], Transition::kWorkerStarted);
    Add(moments[ledger::kLastQueued], Transition::kTaskQueued, TextOf(queued));
    Add(moments[ledger::kLastStarted], Transition::kTaskStarted, TextOf(started));
    Add(moments[ledger::kLastFinished], Transition::kTaskFinished, TextOf(finished));
    Add(moments[ledger::kClosing], Transition::kClosed);
    Add(moments[ledger::kDraining], Transition::kDrainBegan);
    Add(moments[ledger::kJoining], Transition::kJoined);
    Add(moments[ledger::kDetaching], Transition::kWorkerDetached);
    Add(moments[ledger::kDestruction], Transition::kDestroyed);
    if (HasHappened(record, ledger::kDestruction)) object_.phase = Phase::kDestroyed;
  }

  TrackedObject& object() { return object_; }

  void AddStep(const Tracked& step) {
    const std::string name = TextOf(step.name.text);
    object_.steps.push_back(StatusOfStep(step));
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
  void Add(const ledger::Moment& moment, Transition transition, std::string name = "") {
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

// As much of an object as tells whether it is shutting down. A timeline would add threads and
// stacks.
TrackedObject OutlineOf(const Tracked& record, std::span<const Tracked* const> steps) {
  TrackedObject outline{.phase = PhaseOf(record)};
  for (const Tracked* step : steps) outline.steps.push_back(StatusOfStep(*step));
  return outline;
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
    if (!involved.contains(identity) && !IsShuttingDown(OutlineOf(record, steps[identity])))
      continue;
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
  const Target& target = builder.target(process);
  builder.snapshot().blind_spots.push_back({.kind = BlindSpotKind::kTooManyObjects,
                                            .name = target.name,
                                            .pid = target.pid,
                                            .count = count,
                                            .limit = kMaxCurrentObjects});
}

}  // namespace waitgraph
