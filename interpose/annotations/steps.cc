// Teardown steps, and their order.
#include <algorithm>
#include <bit>

#include "interpose/annotations/executors.h"
#include "interpose/annotations/tracked.h"
#include "interpose/recorder/waits.h"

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
  const Tracked* owner = RecordOf(step.owner);
  if (step.executor.kind == Kind::kNone && owner != nullptr) {
    step.executor = owner->homes[std::countr_zero(unsigned{WAITGRAPH_STAGE_STEPS})];
  }
  return step.executor;
}

void CreateStep(const Annotation& call) {
  Tracked* step = CreateTracked(Kind::kStep, call);
  if (step == nullptr) return;
  step->is_async = (call.flags & WAITGRAPH_STEP_ASYNC) != 0 ? 1 : 0;
  if (call.number != 0) step->executor = FindExecutor(At<void>(AsWord(call.number)), call.caller);
  if (Tracked* owner = FindLiving(Kind::kTrackedObject, call.other, call.caller)) {
    step->owner = owner->self;
    AddLink(DependencyType::kIsPartOf, *step, *owner);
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
    FindLinkFrom(*step, DependencyType::kComesAfter, [&](Tracked& prerequisite) {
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

void Order(Tracked& step, const Annotation& call) {
  Tracked* prerequisite = FindLiving(Kind::kStep, call.other, call.caller);
  const auto is_same = [&](const Tracked& known) { return &known == prerequisite; };
  if (prerequisite == nullptr || FindLinkFrom(step, DependencyType::kComesAfter, is_same)) return;
  // A step that nothing comes after is in no cycle, which spares a long chain the search.
  const bool may_close_cycle = step.first_in != 0 || prerequisite == &step;
  if (may_close_cycle && ComesAfter(*prerequisite, step)) {
    const Tracked* cycle[Evidence::kMaxSubjects];
    size_t size = 0;
    for (Tracked* member = &step; member != nullptr; member = member->reached_from) {
      member->has_been_blamed = true;
      if (size < Evidence::kMaxSubjects) cycle[size++] = member;
    }
    std::reverse(cycle + 1, cycle + size);
    Blame({.type = IncidentKind::kStepCycle}, Evidence({cycle, size}), call.caller);
  }
  AddLink(DependencyType::kComesAfter, step, *prerequisite);
}

void Queue(Tracked& step, const Annotation& call) {
  if (IsCompleted(step)) return;
  step.queued_on =
      call.other != nullptr ? FindPastExecutor(call.other, call.caller) : HomeOfStep(step);
  ++step.queued;
  Mark(step, ledger::kLastQueued, call.caller);
  SetQueued(step, true);
}

void CheckStart(Tracked& step, const Caller& caller) {
  ExpectAtHome(step, HomeOfStep(step), "ran", caller);
  const ledger::Dependency* unmet = FindLinkFrom(
      step, DependencyType::kComesAfter, [](const Tracked& each) { return !IsCompleted(each); });
  if (unmet == nullptr || step.has_been_blamed) return;
  Blame({.type = IncidentKind::kStepTooEarly}, Evidence(step, At<Tracked>(unmet->to)), caller);
  step.has_been_blamed = true;
}

void BeginStep(Tracked* step, const Annotation& call) {
  if (step != nullptr && step->started++ > step->finished) {
    Blame({.type = IncidentKind::kStepReentered, .other = FindVisitor(*step)}, Evidence(*step),
          call.caller);
  }
  BeginVisit(step, call);
  if (step == nullptr) return;
  SetQueued(*step, false);
  Mark(*step, ledger::kLastStarted, call.caller);
  CheckStart(*step, call.caller);
}

void Complete(Tracked& step, const Caller& caller) {
  if (IsCompleted(step)) {
    Blame({.type = IncidentKind::kStepCompletedTwice}, Evidence(step), caller);
    return;
  }
  SetQueued(step, false);
  Mark(step, ledger::kCompletion, caller);
  if (step.started == 0) CheckStart(step, caller);
  step.completed_in = step.started;
}

void EndStep(const Annotation& call) {
  Tracked* step = EndVisit(call, "a step ended that had not begun on this thread");
  if (step == nullptr) return;
  const bool is_outermost = ++step->finished == step->started;
  if (step->is_async != 0) return Mark(*step, ledger::kLastFinished, call.caller);
  const bool was_completed_inside = IsCompleted(*step) && step->completed_in == step->started;
  if (is_outermost && !was_completed_inside) Complete(*step, call.caller);
}

void DestroyStep(Tracked& step, const Caller& caller) {
  if (step.pending != 0 && HasStopped(step.queued_on)) {
    RecordStrandedPost(Evidence(step).AddedTo({.target = step.queued_on,
                                               .moment = &step.moments[ledger::kLastQueued]}),
                       caller);
  }
  SetQueued(step, false);
  Bury(step, caller);
}

}  // namespace

void AnnotateStep(const Annotation& call) {
  const Caller& caller = call.caller;
  if (call.operation == WAITGRAPH_OP_STEP_WAIT_END) {
    return EndWaitScope(Kind::kStep, "a wait for a step ended that had not begun", caller);
  }
  const Locked locked(TrackedLock());
  if (!locked || call.operation > WAITGRAPH_OP_STEP_DESTROY) return;
  if (call.operation == WAITGRAPH_OP_STEP_CREATE) return CreateStep(call);
  if (call.operation == WAITGRAPH_OP_STEP_END) return EndStep(call);
  Tracked* step = FindLiving(Kind::kStep, call.object, caller);
  if (call.operation == WAITGRAPH_OP_STEP_BEGIN) return BeginStep(step, call);
  if (call.operation == WAITGRAPH_OP_STEP_WAIT_BEGIN) {
    if (step != nullptr) HomeOfStep(*step);
    PushWait({.object = step != nullptr ? step->self : ledger::Object{}, .is_scope = true}, caller);
    return;
  }
  if (step == nullptr) return;
  if (call.operation == WAITGRAPH_OP_STEP_AFTER) return Order(*step, call);
  if (call.operation == WAITGRAPH_OP_STEP_QUEUED) return Queue(*step, call);
  if (call.operation == WAITGRAPH_OP_STEP_COMPLETE) return Complete(*step, caller);
  DestroyStep(*step, caller);
}

}  // namespace waitgraph::shim
