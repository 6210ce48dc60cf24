// The lifecycle of tracked objects, and their tasks.
#include <algorithm>
#include <bit>
#include <utility>

#include "interpose/annotations/executors.h"
#include "interpose/annotations/notices.h"
#include "interpose/annotations/tracked.h"
#include "interpose/core/modules.h"
#include "interpose/core/stamp.h"
#include "interpose/core/waits.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {
namespace {

using ledger::DependencyType;
using ledger::Kind;
using ledger::Phase;

const ledger::Object& HomeOf(const Tracked& object, unsigned stage) {
  return object.homes[std::countr_zero(stage)];
}

void NameTask(Tracked& object, ledger::MomentIndex moment, const char* name) {
  CopyName(object.task_names[moment - ledger::kLastQueued], name);
}

// Phases only rise, and the timeline keeps the first time of each.
void Advance(const Recording& recording, Tracked& object, Phase phase, ledger::MomentIndex moment,
             const Caller& caller) {
  if (!HasHappened(object, moment)) Mark(recording, object, moment, caller);
  object.phase = std::max(object.phase, phase);
}

void Reuse(const Recording& recording, Tracked& object, const Caller& caller) {
  if (object.started > object.finished) {
    Blame(recording, {.type = IncidentKind::kStaleTask, .other = FindVisitor(object)},
          Timelines(object), caller);
  }
  object.generation = NewGeneration();
  ++object.reuses;
  object.phase = Phase::kRunning;
  object.queued = object.started = object.finished = object.pending = 0;
  object.has_been_blamed = false;
  std::fill(object.moments + ledger::kClosing, std::end(object.moments), ledger::Moment{});
  Mark(recording, object, ledger::kCreation, caller);
}

void BindHomes(const Recording& recording, Tracked& object, const Annotation& call) {
  const ledger::Object executor = FindExecutor(recording, call.other, call.caller);
  for (size_t stage = 0; stage < kStages; ++stage) {
    if ((call.flags >> stage & 1) != 0) object.homes[stage] = executor;
  }
}

bool HasDetachedWorker(const Tracked& object) {
  const ThreadSlot* slot = object.detached_worker;
  return slot != nullptr && IsSameObject(slot->shared.owner, object.self) &&
         Load(slot->shared.state) == ledger::SlotState::kRunning;
}

// Only the first of these is reported, since each brings on those after it.
void CheckEnd(const Recording& recording, const Tracked& object, const Caller& caller) {
  const bool is_on_worker = IsSameObject(OwnSlot(recording).owner, object.self);
  if (HasDetachedWorker(object) && (is_on_worker || object.phase != Phase::kJoined)) {
    Blame(recording,
          {.type = IncidentKind::kSelfDetached, .other = &object.detached_worker->shared.thread},
          Timelines(object), caller);
  } else if (is_on_worker) {
    OpenIncidentsOf(recording).destroyed_owner =
        Blame(recording,
              {.type = IncidentKind::kDestroyedOnWorker,
               .other = &object.moments[ledger::kCreation].thread},
              Timelines(object), caller);
  } else if (object.pending > 0 || object.started > object.finished) {
    Blame(recording, {.type = IncidentKind::kTasksInFlight, .other = FindVisitor(object)},
          Timelines(object), caller);
  } else if (object.needs_join && object.phase != Phase::kJoined) {
    Blame(recording, {.type = IncidentKind::kNotJoined}, Timelines(object), caller);
  }
}

void Destroy(const Recording& recording, Tracked& object, const Caller& caller) {
  Mark(recording, object, ledger::kDestruction, caller);
  ExpectAtHome(recording, object, HomeOf(object, WAITGRAPH_STAGE_DESTROY), "was destroyed", caller);
  if (!object.has_been_blamed) CheckEnd(recording, object, caller);
  if (const ledger::Dependency* loan = FindDependencyTo(object, DependencyType::kBorrows, Any)) {
    Blame(recording, {.type = IncidentKind::kLenderDestroyed},
          Timelines(object, At<Tracked>(loan->from)), caller);
  }
  Bury(recording, object, caller);
}

void Borrow(const Recording& recording, Tracked& borrower, const Annotation& call) {
  Tracked* lender = FindLiving(recording, Kind::kTrackedObject, call.other, call.caller);
  if (lender != nullptr && lender != &borrower)
    AddDependency(DependencyType::kBorrows, borrower, *lender);
}

// If the lender is gone, that has been reported.
void GiveBack(const Recording& recording, const Tracked& borrower, const Annotation& call) {
  const auto is_lender = [&](const Tracked& lender) { return lender.handle == AsWord(call.other); };
  if (ledger::Dependency* loan =
          FindDependencyFrom(borrower, DependencyType::kBorrows, is_lender)) {
    return RemoveDependency(*loan);
  }
  MisuseUnlessBlind(recording, "an object gave back what it had not borrowed", call.caller);
}

int64_t QueueWork(const Recording& recording, Tracked& object, const Annotation& call) {
  CheckName(recording, call.text, call.caller);
  const ledger::Object executor = call.other != nullptr
                                      ? FindPastExecutor(recording, call.other, call.caller)
                                      : ledger::Object{};
  if (object.pending++ == 0) {
    object.queued_on = executor;
    object.has_mixed_queues = 0;
    object.pending_code = call.caller.pc;
  }
  if (!IsSameObject(object.queued_on, executor)) object.has_mixed_queues = 1;
  if (object.pending_code != call.caller.pc &&
      FindModule(object.pending_code) != FindModule(call.caller.pc)) {
    object.pending_code = 0;
  }
  ++object.queued;
  Mark(recording, object, ledger::kLastQueued, call.caller);
  NameTask(object, ledger::kLastQueued, call.text);
  if (object.phase != Phase::kRunning) {
    Blame(recording, {.type = IncidentKind::kWorkAfterClose}, Timelines(object), call.caller);
    object.has_been_blamed = true;
  } else if (HasStopped(recording, executor)) {
    RecordStrandedPost(recording, Timelines(object).AddedTo({.target = executor}), call.caller);
    object.has_been_blamed = true;
  }
  return object.generation;
}

void DropWork(const Recording& recording, const Annotation& call) {
  Tracked* object = FindTracked(Kind::kTrackedObject, call.object);
  if (object == nullptr || object->generation != call.number) return;
  if (object->pending == 0) return Misuse(recording, "a ticket was used twice", call.caller);
  --object->pending;
}

// Returns the object, if the task counts as one of its own.
Tracked* Admit(const Recording& recording, const Annotation& call) {
  const bool has_ticket = call.flags == 0;
  if (!has_ticket) CheckName(recording, call.text, call.caller);
  Tracked* object = FindTracked(Kind::kTrackedObject, call.object);
  if (object == nullptr && !has_ticket)
    FindLiving(recording, Kind::kTrackedObject, call.object, call.caller);
  if (object == nullptr || (has_ticket && call.number == 0)) return nullptr;
  if (has_ticket && object->generation != call.number) {
    Blame(recording, {.type = IncidentKind::kStaleTask}, Timelines(*object), call.caller);
    return nullptr;
  }
  if (has_ticket && object->pending == 0) {
    Misuse(recording, "a ticket was used twice", call.caller);
  } else if (has_ticket) {
    --object->pending;
  }
  return object;
}

void BeginWork(const Recording& recording, const Annotation& call) {
  Tracked* object = Admit(recording, call);
  BeginVisit(recording, object, call);
  if (object == nullptr) return;
  const bool has_ticket = call.flags == 0;
  ++object->started;
  Mark(recording, *object, ledger::kLastStarted, call.caller);
  // A ticket carries no name, so a task's is known only while no other was queued after it.
  const char* queued_name = object->pending == 0 ? object->task_names[0] : nullptr;
  NameTask(*object, ledger::kLastStarted, has_ticket ? queued_name : call.text);
  ExpectAtHome(recording, *object, HomeOf(*object, WAITGRAPH_STAGE_WORK), "ran a task",
               call.caller);
  // A ticket that outlived its object was reported at that object's end.
  const bool is_late =
      has_ticket ? object->phase == Phase::kJoined : object->phase >= Phase::kJoined;
  if (is_late && !object->has_been_blamed) {
    Blame(recording, {.type = IncidentKind::kWorkAfterClose}, Timelines(*object), call.caller);
  }
}

void EndWork(const Recording& recording, const Annotation& call) {
  Tracked* object = EndVisit(recording, call, "a task ended that had not begun on this thread");
  if (object == nullptr) return;
  const bool was_alone = object->started - object->finished++ == 1;
  Mark(recording, *object, ledger::kLastFinished, call.caller);
  NameTask(*object, ledger::kLastFinished, was_alone ? object->task_names[1] : nullptr);
}

void BeginDrain(const Recording& recording, Tracked* object, const Caller& caller) {
  PushWait(recording,
           {.object = object != nullptr ? object->self : ledger::Object{}, .is_scope = true},
           caller);
  if (object == nullptr) return;
  Advance(recording, *object, Phase::kDraining, ledger::kDraining, caller);
  ExpectAtHome(recording, *object, HomeOf(*object, WAITGRAPH_STAGE_DRAIN), "was drained", caller);
}

int64_t ChangeObject(const Recording& recording, Tracked& object, const Annotation& call) {
  const Caller& caller = call.caller;
  switch (call.operation) {
    case WAITGRAPH_OP_OBJECT_REUSE:
      Reuse(recording, object, caller);
      break;
    case WAITGRAPH_OP_OBJECT_BIND:
      BindHomes(recording, object, call);
      break;
    case WAITGRAPH_OP_OBJECT_ADOPT_THREAD:
      OwnSlot(recording).owner = object.self;
      Mark(recording, object, ledger::kAdoption, caller);
      break;
    case WAITGRAPH_OP_OBJECT_CLOSE:
      Advance(recording, object, Phase::kClosing, ledger::kClosing, caller);
      ExpectAtHome(recording, object, HomeOf(object, WAITGRAPH_STAGE_CLOSE), "was closed", caller);
      break;
    case WAITGRAPH_OP_OBJECT_JOINED:
      Advance(recording, object, Phase::kJoined, ledger::kJoining, caller);
      break;
    case WAITGRAPH_OP_OBJECT_DESTROY:
      Destroy(recording, object, caller);
      break;
    case WAITGRAPH_OP_OBJECT_BORROW:
      Borrow(recording, object, call);
      break;
    case WAITGRAPH_OP_OBJECT_GIVE_BACK:
      GiveBack(recording, object, call);
      break;
    case WAITGRAPH_OP_WORK_QUEUED:
      return QueueWork(recording, object, call);
    default:
      break;
  }
  return 0;
}

// Work for an object that is gone is the program's fault, not the annotation's.
bool IsWorkForTheDead(const Recording& recording, const Annotation& call) {
  Tracked* object = FindTracked(Kind::kTrackedObject, call.object);
  if (object == nullptr || object->phase != Phase::kDestroyed) return false;
  Blame(recording, {.type = IncidentKind::kWorkAfterClose}, Timelines(*object), call.caller);
  return true;
}

}  // namespace

int64_t AnnotateObject(const Recording& recording, const Annotation& call) {
  if (call.operation == WAITGRAPH_OP_OBJECT_DRAIN_END) {
    EndWaitScope(recording, Kind::kTrackedObject, "a drain ended that had not begun", call.caller);
    return 0;
  }
  const Locked locked(recording, TrackedLock());
  if (!locked || call.operation > WAITGRAPH_OP_WORK_END) return 0;
  switch (call.operation) {
    case WAITGRAPH_OP_OBJECT_CREATE:
      if (Tracked* object = CreateTracked(recording, Kind::kTrackedObject, call)) {
        object->needs_join = (call.flags & WAITGRAPH_OBJECT_NO_JOIN) == 0;
      }
      return 0;
    case WAITGRAPH_OP_OBJECT_DRAIN_BEGIN:
      BeginDrain(recording, FindLiving(recording, Kind::kTrackedObject, call.object, call.caller),
                 call.caller);
      return 0;
    case WAITGRAPH_OP_WORK_DROPPED:
      DropWork(recording, call);
      return 0;
    case WAITGRAPH_OP_WORK_BEGIN:
      BeginWork(recording, call);
      return 0;
    case WAITGRAPH_OP_WORK_END:
      EndWork(recording, call);
      return 0;
    default:
      if (call.operation == WAITGRAPH_OP_WORK_QUEUED && IsWorkForTheDead(recording, call)) return 0;
      Tracked* object = FindLiving(recording, Kind::kTrackedObject, call.object, call.caller);
      return object != nullptr ? ChangeObject(recording, *object, call) : 0;
  }
}

bool RecordSelfJoinOfWorker(const Recording& recording, const Caller& caller) {
  if (OwnSlot(recording).owner.kind == Kind::kNone) return false;
  const Locked locked(recording, TrackedLock());
  Tracked* owner = locked ? RecordOf<Tracked>(OwnSlot(recording).owner) : nullptr;
  if (owner == nullptr) return false;
  Blame(recording, {.type = IncidentKind::kSelfJoin}, Timelines(*owner), caller);
  owner->has_been_blamed = true;
  if (ledger::Incident* superseded =
          std::exchange(OpenIncidentsOf(recording).destroyed_owner, nullptr)) {
    Add(superseded->count, UINT64_MAX);
  }
  return true;
}

void NoteSelfDetach(const Recording& recording, const Caller& caller) {
  if (OwnSlot(recording).owner.kind == Kind::kNone) return;
  const Locked locked(recording, TrackedLock());
  Tracked* owner = locked ? RecordOf<Tracked>(OwnSlot(recording).owner) : nullptr;
  if (owner == nullptr) return;
  owner->detached_worker = &recording.slot();
  Mark(recording, *owner, ledger::kDetaching, caller);
  if (ledger::Incident* superseded =
          std::exchange(OpenIncidentsOf(recording).destroyed_owner, nullptr)) {
    Add(superseded->count, UINT64_MAX);
    Blame(recording, {.type = IncidentKind::kSelfDetached, .other = &OwnSlot(recording).thread},
          Timelines(*owner), caller);
  }
}

}  // namespace waitgraph::shim
