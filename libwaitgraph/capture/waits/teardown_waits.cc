#include "libwaitgraph/capture/waits/teardown_waits.h"

#include <algorithm>

#include "libwaitgraph/capture/history/timelines.h"

namespace waitgraph {
namespace {

using ledger::Tracked;

class TeardownDecoder {
 public:
  TeardownDecoder(CaptureBuilder& builder, ExecutorTable& executors, const Subject& waiter)
      : builder_(builder), executors_(executors), process_(waiter.process), waiter_(waiter) {}

  ResourceId Drain(const Tracked& object) {
    const auto [id, is_new] = TrackedResource(builder_, process_, ResourceKind::kDrain, object);
    if (!is_new) return id;
    std::vector<Hold> holds = Runners(object, Confidence::kProven);
    const std::optional<ResourceId> queue = object.pending > 0 ? QueueOf(object) : std::nullopt;
    if (queue) {
      const ActorId task = AddActor(ActorKind::kTask, TextOf(object.task_names[0]), object);
      builder_[task].waits = {{*queue}};
      holds.push_back({task, HoldMode::kServes});
    }
    builder_[id].need = Need::kAll;
    builder_[id].holds = std::move(holds);
    return id;
  }

  // A chain of prerequisites may be too long for recursion.
  ResourceId Step(const Tracked& step) {
    const ResourceId id = Enlist(step);
    while (!unexplained_.empty()) {
      const auto [resource, next] = unexplained_.back();
      unexplained_.pop_back();
      Explain(resource, next);
    }
    return id;
  }

 private:
  ResourceId Enlist(const Tracked& step) {
    const auto [id, is_new] = TrackedResource(builder_, process_, ResourceKind::kStep, step);
    if (is_new) unexplained_.emplace_back(id, step);
    return id;
  }

  void Explain(ResourceId id, const Tracked& step) {
    const StepState state = StateOf(step);
    std::vector<Hold> holds;
    if (state == StepState::kInvoking && step.pending == 0) {
      // Anything may complete an asynchronous step before its invocation returns.
      holds = Runners(step, step.is_async != 0 ? Confidence::kInferred : Confidence::kProven);
      std::erase_if(holds, [&](const Hold& hold) {
        return step.is_async != 0 && hold.actor == waiter_.actor;
      });
    } else if (state != StepState::kCompleted) {
      std::vector<Wait> waits = WaitsOf(step, state);
      const ActorId actor = AddActor(ActorKind::kStep, TextOf(step.name.text), step);
      builder_[actor].waits = std::move(waits);
      holds = {{actor, HoldMode::kServes}};
    }
    builder_[id].need = holds.empty() ? Need::kUnknown : Need::kAll;
    builder_[id].holds = std::move(holds);
  }

  std::vector<Wait> WaitsOf(const Tracked& step, StepState state) {
    std::vector<Wait> waits;
    if (state == StepState::kReady) {
      for (const Tracked& prerequisite : waiter_.target.ledger->Prerequisites(step)) {
        if (StateOf(prerequisite) != StepState::kCompleted) waits.push_back({Enlist(prerequisite)});
      }
    }
    const ledger::Object& executor = step.pending != 0 ? step.queued_on : step.executor;
    if (executor.kind == ledger::Kind::kExecutor && state != StepState::kWaiting) {
      waits.push_back({executors_.Find(executor)});
    }
    return waits;
  }

  // It stands where it was last queued or, failing that, where it was declared.
  ActorId AddActor(ActorKind kind, std::string name, const Tracked& record) {
    const bool is_queued = record.pending != 0;
    const ledger::Moment& moment =
        record.moments[is_queued ? ledger::kLastQueued : ledger::kCreation];
    const std::optional<StackId> stack = builder_.SavedStack(process_, moment.site);
    const bool is_awaited_for_good =
        waiter_.thread.is_settled && builder_[waiter_.actor].activity != Activity::kTimer;
    return builder_.snapshot().actors.Add({.kind = kind,
                                           .process = process_,
                                           .name = std::move(name),
                                           .activity = Activity::kBlocked,
                                           .wait_token = moment.time_us,
                                           .is_settled = is_awaited_for_good,
                                           .stack = stack});
  }

  std::vector<Hold> Runners(const Tracked& record, Confidence confidence) const {
    std::vector<Hold> holds;
    for (const Subject& subject : builder_.subjects()) {
      if (subject.process == process_ && IsInside(subject.thread, record.self)) {
        holds.push_back({subject.actor, HoldMode::kServes, confidence});
      }
    }
    return holds;
  }

  std::optional<ResourceId> QueueOf(const Tracked& object) {
    if (object.has_mixed_queues != 0) return std::nullopt;
    if (object.queued_on.kind == ledger::Kind::kExecutor) return executors_.Find(object.queued_on);
    if (!HasHappened(object, ledger::kAdoption)) return std::nullopt;
    std::vector<Hold> workers;
    for (const Subject& subject : builder_.subjects()) {
      if (subject.process == process_ && WorksFor(subject.thread, object.self)) {
        workers.push_back({subject.actor, HoldMode::kServes});
      }
    }
    if (workers.empty()) {
      // Another worker may be about to start.
      workers.push_back(
          {builder_.RecordedThread(process_, object.moments[ledger::kAdoption].thread),
           HoldMode::kServes, Confidence::kInferred});
    }
    const ResourceId id = TrackedResource(builder_, process_, ResourceKind::kExecutor, object).id;
    builder_[id].need = Need::kAny;
    builder_[id].holds = std::move(workers);
    return id;
  }

  CaptureBuilder& builder_;
  ExecutorTable& executors_;
  ProcessId process_;
  const Subject& waiter_;
  std::vector<std::pair<ResourceId, Tracked>> unexplained_;
};

}  // namespace

std::optional<ResourceId> AddTeardownWait(CaptureBuilder& builder, ExecutorTable& executors,
                                          const Subject& waiter, const ledger::Object& awaited) {
  const std::optional<Tracked> record = waiter.target.ledger->ReadTracked(awaited);
  if (!record) return std::nullopt;
  TeardownDecoder decoder(builder, executors, waiter);
  return awaited.kind == ledger::Kind::kStep ? decoder.Step(*record) : decoder.Drain(*record);
}

}  // namespace waitgraph
