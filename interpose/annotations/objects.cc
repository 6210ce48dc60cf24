// The lifecycle of tracked objects, and their tasks.
#include <algorithm>
#include <bit>
#include <utility>

#include "interpose/annotations/executors.h"
#include "interpose/annotations/hooks.h"
#include "interpose/annotations/tracked.h"
#include "interpose/recorder/modules.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

namespace waitgraph::shim {
namespace {

using ledger::DependencyType;
using ledger::Kind;
using ledger::Phase;

const ledger::Object& HomeOf(const Tracked& object, unsigned stage) {
  return object.homes[std::countr_zero(stage)];
}

void NameTask(Tracked& object, ledger::MomentIndex moment, const char* name) {
  auto& field = object.task_names[moment - ledger::kLastQueued];
  size_t size = 0;
  for (; name != nullptr && name[size] != '\0' && size + 1 < sizeof(field); ++size) {
    field[size] = name[size];
  }
  field[size] = '\0';
}

// Phases only rise, and the timeline keeps the first time of each.
void Advance(Tracked& object, Phase phase, ledger::MomentIndex moment, const Caller& caller) {
  if (!HasHappened(object, moment)) Mark(object, moment, caller);
  object.phase = std::max(object.phase, phase);
}

void Reuse(Tracked& object, const Caller& caller) {
  if (object.started > object.finished) {
    Blame({.type = IncidentKind::kStaleTask, .other = FindVisitor(object)}, Evidence(object),
          caller);
  }
  object.generation = NewGeneration();
  ++object.reuses;
  object.phase = Phase::kRunning;
  object.queued = object.started = object.finished = object.pending = 0;
  object.has_been_blamed = false;
  std::fill(object.moments + ledger::kClosing, std::end(object.moments), ledger::Moment{});
  Mark(object, ledger::kCreation, caller);
}

void Bind(Tracked& object, const Annotation& call) {
  const ledger::Object executor = FindExecutor(call.other, call.caller);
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
void CheckEnd(const Tracked& object, const Caller& caller) {
  const bool is_on_worker = IsSameObject(OwnSlot().owner, object.self);
  if (HasDetachedWorker(object) && (is_on_worker || object.phase != Phase::kJoined)) {
    Blame({.type = IncidentKind::kSelfDetached, .other = &object.detached_worker->shared.thread},
          Evidence(object), caller);
  } else if (is_on_worker) {
    thread_state.destroyed_owner = Blame({.type = IncidentKind::kDestroyedOnWorker,
                                          .other = &object.moments[ledger::kCreation].thread},
                                         Evidence(object), caller);
  } else if (object.pending > 0 || object.started > object.finished) {
    Blame({.type = IncidentKind::kTasksInFlight, .other = FindVisitor(object)}, Evidence(object),
          caller);
  } else if (object.needs_join && object.phase != Phase::kJoined) {
    Blame({.type = IncidentKind::kNotJoined}, Evidence(object), caller);
  }
}

void Destroy(Tracked& object, const Caller& caller) {
  Mark(object, ledger::kDestruction, caller);
  ExpectAtHome(object, HomeOf(object, WAITGRAPH_STAGE_DESTROY), "was destroyed", caller);
  if (!object.has_been_blamed) CheckEnd(object, caller);
  if (const ledger::Dependency* loan = FindLinkTo(object, DependencyType::kBorrows, Any)) {
    Blame({.type = IncidentKind::kLenderDestroyed}, Evidence(object, At<Tracked>(loan->from)),
          caller);
  }
  Bury(object, caller);
}

void Borrow(Tracked& borrower, const Annotation& call) {
  Tracked* lender = FindLiving(Kind::kTrackedObject, call.other, call.caller);
  if (lender != nullptr && lender != &borrower)
    AddLink(DependencyType::kBorrows, borrower, *lender);
}

// If the lender is gone, that has been reported.
void GiveBack(const Tracked& borrower, const Annotation& call) {
  const auto is_lender = [&](const Tracked& lender) { return lender.handle == AsWord(call.other); };
  if (ledger::Dependency* loan = FindLinkFrom(borrower, DependencyType::kBorrows, is_lender)) {
    return RemoveLink(*loan);
  }
  MisuseUnlessBlind("an object gave back what it had not borrowed", call.caller);
}

int64_t QueueWork(Tracked& object, const Annotation& call) {
  CheckName(call.text, call.caller);
  const ledger::Object executor =
      call.other != nullptr ? FindPastExecutor(call.other, call.caller) : ledger::Object{};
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
  Mark(object, ledger::kLastQueued, call.caller);
  NameTask(object, ledger::kLastQueued, call.text);
  if (object.phase != Phase::kRunning) {
    Blame({.type = IncidentKind::kWorkAfterClose}, Evidence(object), call.caller);
    object.has_been_blamed = true;
  } else if (HasStopped(executor)) {
    RecordStrandedPost(Evidence(object).AddedTo({.target = executor}), call.caller);
    object.has_been_blamed = true;
  }
  return object.generation;
}

void DropWork(const Annotation& call) {
  Tracked* object = FindTracked(Kind::kTrackedObject, call.object);
  if (object == nullptr || object->generation != call.number) return;
  if (object->pending == 0) return Misuse("a ticket was used twice", call.caller);
  --object->pending;
}

// Returns the object, if the task counts as one of its own.
Tracked* Admit(const Annotation& call) {
  const bool has_ticket = call.flags == 0;
  if (!has_ticket) CheckName(call.text, call.caller);
  Tracked* object = FindTracked(Kind::kTrackedObject, call.object);
  if (object == nullptr && !has_ticket) FindLiving(Kind::kTrackedObject, call.object, call.caller);
  if (object == nullptr || (has_ticket && call.number == 0)) return nullptr;
  if (has_ticket && object->generation != call.number) {
    Blame({.type = IncidentKind::kStaleTask}, Evidence(*object), call.caller);
    return nullptr;
  }
  if (has_ticket && object->pending == 0) {
    Misuse("a ticket was used twice", call.caller);
  } else if (has_ticket) {
    --object->pending;
  }
  return object;
}

void BeginWork(const Annotation& call) {
  Tracked* object = Admit(call);
  BeginVisit(object, call);
  if (object == nullptr) return;
  const bool has_ticket = call.flags == 0;
  ++object->started;
  Mark(*object, ledger::kLastStarted, call.caller);
  // A ticket carries no name, so a task's is known only while no other was queued after it.
  const char* queued_name = object->pending == 0 ? object->task_names[0] : nullptr;
  NameTask(*object, ledger::kLastStarted, has_ticket ? queued_name : call.text);
  ExpectAtHome(*object, HomeOf(*object, WAITGRAPH_STAGE_WORK), "ran a task", call.caller);
  // A ticket that outlived its object was reported at that object's end.
  const bool is_late =
      has_ticket ? object->phase == Phase::kJoined : object->phase >= Phase::kJoined;
  if (is_late && !object->has_been_blamed) {
    Blame({.type = IncidentKind::kWorkAfterClose}, Evidence(*object), call.caller);
  }
}

void EndWork(const Annotation& call) {
  Tracked* object = EndVisit(call, "a task ended that had not begun on this thread");
  if (object == nullptr) return;
  const bool was_alone = object->started - object->finished++ == 1;
  Mark(*object, ledger::kLastFinished, call.caller);
  NameTask(*object, ledger::kLastFinished, was_alone ? object->task_names[1] : nullptr);
}

void BeginDrain(Tracked* object, const Caller& caller) {
  PushWait({.object = object != nullptr ? object->self : ledger::Object{}, .is_scope = true},
           caller);
  if (object == nullptr) return;
  Advance(*object, Phase::kDraining, ledger::kDraining, caller);
  ExpectAtHome(*object, HomeOf(*object, WAITGRAPH_STAGE_DRAIN), "was drained", caller);
}

int64_t ChangeObject(Tracked& object, const Annotation& call) {
  const Caller& caller = call.caller;
  switch (call.operation) {
    case WAITGRAPH_OP_OBJECT_REUSE:
      Reuse(object, caller);
      break;
    case WAITGRAPH_OP_OBJECT_BIND:
      Bind(object, call);
      break;
    case WAITGRAPH_OP_OBJECT_ADOPT_THREAD:
      OwnSlot().owner = object.self;
      Mark(object, ledger::kAdoption, caller);
      break;
    case WAITGRAPH_OP_OBJECT_CLOSE:
      Advance(object, Phase::kClosing, ledger::kClosing, caller);
      ExpectAtHome(object, HomeOf(object, WAITGRAPH_STAGE_CLOSE), "was closed", caller);
      break;
    case WAITGRAPH_OP_OBJECT_JOINED:
      Advance(object, Phase::kJoined, ledger::kJoining, caller);
      break;
    case WAITGRAPH_OP_OBJECT_DESTROY:
      Destroy(object, caller);
      break;
    case WAITGRAPH_OP_OBJECT_BORROW:
      Borrow(object, call);
      break;
    case WAITGRAPH_OP_OBJECT_GIVE_BACK:
      GiveBack(object, call);
      break;
    case WAITGRAPH_OP_WORK_QUEUED:
      return QueueWork(object, call);
    default:
      break;
  }
  return 0;
}

// Work for an object that is gone is the program's fault, not the annotation's.
bool IsWorkForTheDead(const Annotation& call) {
  Tracked* object = FindTracked(Kind::kTrackedObject, call.object);
  if (object == nullptr || object->phase != Phase::kDestroyed) return false;
  Blame({.type = IncidentKind::kWorkAfterClose}, Evidence(*object), call.caller);
  return true;
}

}  // namespace

int64_t AnnotateObject(const Annotation& call) {
  if (call.operation == WAITGRAPH_OP_OBJECT_DRAIN_END) {
    EndWaitScope(Kind::kTrackedObject, "a drain ended that had not begun", call.caller);
    return 0;
  }
  const Locked locked(TrackedLock());
  if (!locked || call.operation > WAITGRAPH_OP_WORK_END) return 0;
  switch (call.operation) {
    case WAITGRAPH_OP_OBJECT_CREATE:
      if (Tracked* object = CreateTracked(Kind::kTrackedObject, call)) {
        object->needs_join = (call.flags & WAITGRAPH_OBJECT_NO_JOIN) == 0;
      }
      return 0;
    case WAITGRAPH_OP_OBJECT_DRAIN_BEGIN:
      BeginDrain(FindLiving(Kind::kTrackedObject, call.object, call.caller), call.caller);
      return 0;
    case WAITGRAPH_OP_WORK_DROPPED:
      DropWork(call);
      return 0;
    case WAITGRAPH_OP_WORK_BEGIN:
      BeginWork(call);
      return 0;
    case WAITGRAPH_OP_WORK_END:
      EndWork(call);
      return 0;
    default:
      if (call.operation == WAITGRAPH_OP_WORK_QUEUED && IsWorkForTheDead(call)) return 0;
      Tracked* object = FindLiving(Kind::kTrackedObject, call.object, call.caller);
      return object != nullptr ? ChangeObject(*object, call) : 0;
  }
}

bool RecordSelfJoinOfWorker(const Caller& caller) {
  if (OwnSlot().owner.kind == Kind::kNone) return false;
  const Locked locked(TrackedLock());
  Tracked* owner = locked ? RecordOf(OwnSlot().owner) : nullptr;
  if (owner == nullptr) return false;
  Blame({.type = IncidentKind::kSelfJoin}, Evidence(*owner), caller);
  owner->has_been_blamed = true;
  if (ledger::Incident* superseded = std::exchange(thread_state.destroyed_owner, nullptr)) {
    Add(superseded->count, UINT64_MAX);
  }
  return true;
}

void NoteSelfDetach(const Caller& caller) {
  if (OwnSlot().owner.kind == Kind::kNone) return;
  const Locked locked(TrackedLock());
  Tracked* owner = locked ? RecordOf(OwnSlot().owner) : nullptr;
  if (owner == nullptr) return;
  owner->detached_worker = thread_state.slot;
  Mark(*owner, ledger::kDetaching, caller);
  if (ledger::Incident* superseded = std::exchange(thread_state.destroyed_owner, nullptr)) {
    Add(superseded->count, UINT64_MAX);
    Blame({.type = IncidentKind::kSelfDetached, .other = &OwnSlot().thread}, Evidence(*owner),
          caller);
  }
}

}  // namespace waitgraph::shim
