// Teardown steps, and their order.
#include <algorithm>
#include <bit>

#include "interpose/annotations/executors.h"
#include "interpose/annotations/tracked.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {
namespace {

using ledger::DependencyType;
using ledger::Kind;

bool IsCompleted(const Tracked& step) { return HasHappened(step, ledger::kCompletion); }

void SetQueued(Tracked& step, bool is_queued) {
  const uint64_t pending = is_queued ? 1 : 0;
  Add(LedgerRoot().queued_steps, pending - step.pending);
  step.pending = pending;
}

// The object may have been bound since the step was created.
const ledger::Object& HomeOfStep(Tracked& step) {
  const Tracked* owner = RecordOf<Tracked>(step.owner);
  if (step.executor.kind == Kind::kNone && owner != nullptr) {
    step.executor = owner->homes[std::countr_zero(unsigned{WAITGRAPH_STAGE_STEPS})];
  }
  return step.executor;
}

void CreateStep(const Recording& recording, const Annotation& call) {
  Tracked* step = CreateTracked(recording, Kind::kStep, call);
  if (step == nullptr) return;
  step->is_async = (call.flags & WAITGRAPH_STEP_ASYNC) != 0 ? 1 : 0;
  if (call.number != 0)
    step->executor = FindExecutor(recording, At<void>(AsWord(call.number)), call.caller);
  if (Tracked* owner = FindLiving(recording, Kind::kTrackedObject, call.other, call.caller)) {
    step->owner = owner->self;
    AddDependency(DependencyType::kIsPartOf, *step, *owner);
  }
  HomeOfStep(*step);
}

// Breadth first. Leaves the way back from `goal` in `reached_from`.
bool ComesAfter(Tracked& start, const Tracked& goal) {
  static uint64_t last_search;
  const uint64_t search = start.search = ++last_search;
  start.reached_from = start.next_to_search = nullptr;
  Tracked* last = &start;
  for (Tracked* step = &start; step != nullptr; step = step->next_to_search) {
    if (step == &goal) return true;
    FindDependencyFrom(*step, DependencyType::kComesAfter, [&](Tracked& prerequisite) {
      if (prerequisite.search == search) return false;
      prerequisite.search = search;
      prerequisite.reached_from = step;
      prerequisite.next_to_search = nullptr;
      last = last->next_to_search = &prerequisite;
      return false;
    });
  }
  return false;
}

void Order(const Recording& recording, Tracked& step, const Annotation& call) {
  Tracked* prerequisite = FindLiving(recording, Kind::kStep, call.other, call.caller);
  const auto is_same = [&](const Tracked& known) { return &known == prerequisite; };
  if (prerequisite == nullptr || FindDependencyFrom(step, DependencyType::kComesAfter, is_same))
    return;
  // A step that nothing comes after is in no cycle, which spares a long chain the search.
  const bool may_close_cycle = step.first_in != 0 || prerequisite == &step;
  if (may_close_cycle && ComesAfter(*prerequisite, step)) {
    const Tracked* cycle[Timelines::kMaxSubjects];
    size_t size = 0;
    for (Tracked* member = &step; member != nullptr; member = member->reached_from) {
      member->has_been_blamed = true;
      if (size < Timelines::kMaxSubjects) cycle[size++] = member;
    }
    std::reverse(cycle + 1, cycle + size);
    Blame(recording, {.type = IncidentKind::kStepCycle}, Timelines({cycle, size}), call.caller);
  }
  AddDependency(DependencyType::kComesAfter, step, *prerequisite);
}

void Queue(const Recording& recording, Tracked& step, const Annotation& call) {
  if (IsCompleted(step)) return;
  step.queued_on = call.other != nullptr ? FindPastExecutor(recording, call.other, call.caller)
                                         : HomeOfStep(step);
  ++step.queued;
  Mark(recording, step, ledger::kLastQueued, call.caller);
  SetQueued(step, true);
}

void CheckStart(const Recording& recording, Tracked& step, const Caller& caller) {
  ExpectAtHome(recording, step, HomeOfStep(step), "ran", caller);
  const ledger::Dependency* unmet = FindDependencyFrom(
      step, DependencyType::kComesAfter, [](const Tracked& each) { return !IsCompleted(each); });
  if (unmet == nullptr || step.has_been_blamed) return;
  Blame(recording, {.type = IncidentKind::kStepTooEarly}, Timelines(step, At<Tracked>(unmet->to)),
        caller);
  step.has_been_blamed = true;
}

void BeginStep(const Recording& recording, Tracked* step, const Annotation& call) {
  if (step != nullptr && step->started++ > step->finished) {
    Blame(recording, {.type = IncidentKind::kStepReentered, .other = FindVisitor(*step)},
          Timelines(*step), call.caller);
  }
  BeginVisit(recording, step, call);
  if (step == nullptr) return;
  SetQueued(*step, false);
  Mark(recording, *step, ledger::kLastStarted, call.caller);
  CheckStart(recording, *step, call.caller);
}

void Complete(const Recording& recording, Tracked& step, const Caller& caller) {
  if (IsCompleted(step)) {
    Blame(recording, {.type = IncidentKind::kStepCompletedTwice}, Timelines(step), caller);
    return;
  }
  SetQueued(step, false);
  Mark(recording, step, ledger::kCompletion, caller);
  if (step.started == 0) CheckStart(recording, step, caller);
  step.completed_in = step.started;
}

void EndStep(const Recording& recording, const Annotation& call) {
  Tracked* step = EndVisit(recording, call, "a step ended that had not begun on this thread");
  if (step == nullptr) return;
  const bool is_outermost = ++step->finished == step->started;
  if (step->is_async != 0) return Mark(recording, *step, ledger::kLastFinished, call.caller);
  const bool was_completed_inside = IsCompleted(*step) && step->completed_in == step->started;
  if (is_outermost && !was_completed_inside) Complete(recording, *step, call.caller);
}

void DestroyStep(const Recording& recording, Tracked& step, const Caller& caller) {
  if (step.pending != 0 && HasStopped(recording, step.queued_on)) {
    RecordStrandedPost(recording,
                       Timelines(step).AddedTo({.target = step.queued_on,
                                                .moment = &step.moments[ledger::kLastQueued]}),
                       caller);
  }
  SetQueued(step, false);
  Bury(recording, step, caller);
}

}  // namespace

void AnnotateStep(const Recording& recording, const Annotation& call) {
  const Caller& caller = call.caller;
  if (call.operation == WAITGRAPH_OP_STEP_WAIT_END) {
    return EndWaitScope(recording, Kind::kStep, "a wait for a step ended that had not begun",
                        caller);
  }
  const Locked locked(recording, TrackedLock());
  if (!locked || call.operation > WAITGRAPH_OP_STEP_DESTROY) return;
  if (call.operation == WAITGRAPH_OP_STEP_CREATE) return CreateStep(recording, call);
  if (call.operation == WAITGRAPH_OP_STEP_END) return EndStep(recording, call);
  Tracked* step = FindLiving(recording, Kind::kStep, call.object, caller);
  if (call.operation == WAITGRAPH_OP_STEP_BEGIN) return BeginStep(recording, step, call);
  if (call.operation == WAITGRAPH_OP_STEP_WAIT_BEGIN) {
    if (step != nullptr) HomeOfStep(*step);
    PushWait(recording,
             {.object = step != nullptr ? step->self : ledger::Object{}, .is_scope = true}, caller);
    return;
  }
  if (step == nullptr) return;
  if (call.operation == WAITGRAPH_OP_STEP_AFTER) return Order(recording, *step, call);
  if (call.operation == WAITGRAPH_OP_STEP_QUEUED) return Queue(recording, *step, call);
  if (call.operation == WAITGRAPH_OP_STEP_COMPLETE) return Complete(recording, *step, caller);
  DestroyStep(recording, *step, caller);
}

}  // namespace waitgraph::shim
