// The other end of include/waitgraph/annotations.h.
#include "waitgraph/annotations.h"

#include <algorithm>

#include "interpose/recorder/holds.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/labels.h"
#include "interpose/recorder/queues.h"
#include "interpose/recorder/slots.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

namespace waitgraph::shim {
namespace {

using ledger::IncidentType;
using ledger::Kind;
using ledger::Label;
using ledger::Object;

static_assert(WAITGRAPH_NO_LAYER == ledger::kNoLayer);

void Misuse(const char* text, const Caller& caller) {
  RecordIncident({.type = IncidentType::kMisuse, .text = text}, caller);
}

void CreateExecutor(const void* executor, const char* name, int32_t layer, const Caller& caller) {
  if (name == nullptr) Misuse("an executor was given a null name", caller);
  Label* label = LabelFor(executor);
  if (label == nullptr) return CountDrop();
  CopyName(label->name, name);
  label->layer = layer;
  ++label->generation;
  label->is_executor = 1;
}

// The kind is kNone unless `executor` is one.
Object FindExecutor(const void* executor, const Caller& caller) {
  const Label* label = FindLabel(AsWord(executor));
  if (label != nullptr && label->is_executor != 0) {
    return ObjectAt(executor, Kind::kExecutor, 0, label->generation);
  }
  if (Load(LedgerRoot().dropped) == 0) {
    Misuse("an executor was used before its creation or after its end", caller);
  }
  return {};
}

void BeginServing(const Object& executor, const Caller& caller) {
  ledger::Service& service = AddService(executor);
  if (service.depth++ == 0) service.take_sp = caller.sp;
}

// A worker may leave its scope after the executor is destroyed, so this goes by address alone.
void EndServing(const void* executor, const Caller& caller) {
  for (ledger::Service& service : OwnSlot().services) {
    if (service.queue.address != AsWord(executor) || service.depth == 0) continue;
    if (--service.depth == 0) RemoveService(service);
    return;
  }
  if (FindLabel(AsWord(executor)) != nullptr)
    Misuse("a serve scope ended that had not begun", caller);
}

void BeginCall(const Object& executor, const Caller& caller) {
  // Whether the call blocks or not this time, the hazard is the same.
  if (executor.kind != Kind::kNone) {
    const ThreadSlot* server = FindServer(executor);
    thread_state.declared_call =
        RecordIncident({.type = IncidentType::kSyncCall,
                        .origin = CurrentExecutor(),
                        .target = executor,
                        .other = server != nullptr ? &server->shared.thread : nullptr,
                        .other_slot = server},
                       caller);
  }
  PushWait({.object = executor, .is_scope = true}, caller);
}

void EndScope(const char* complaint, const Caller& caller) {
  if (!IsInsideScope()) return Misuse(complaint, caller);
  PopWait(OwnSlot().wait_depth, false);
  thread_state.declared_call = nullptr;
  ForgetPosts();
}

void ExpectOn(const Object& executor, const Caller& caller) {
  if (executor.kind == Kind::kNone || FindService(executor) != nullptr) return;
  const ThreadSlot* server = FindServer(executor);
  RecordIncident({.type = IncidentType::kWrongExecutor,
                  .origin = CurrentExecutor(),
                  .target = executor,
                  .other = server != nullptr ? &server->shared.thread : nullptr},
                 caller);
}

Object CustomLock(const void* lock, long flags) {
  const int mode = ((flags & WAITGRAPH_LOCK_SHARED) != 0 ? ledger::kShared : 0) |
                   ((flags & WAITGRAPH_LOCK_TRY) != 0 ? ledger::kGivesUp : 0);
  return ObjectAt(lock, Kind::kCustomLock, mode, CountedGeneration(lock));
}

// Ends the wait for `lock`, if the thread announced one.
void StopWaitingFor(const void* lock) {
  const ledger::Slot& slot = OwnSlot();
  if (IsInsideScope() && (slot.wait_depth > ledger::kMaxNestedWaits ||
                          slot.waits[slot.wait_depth - 1].object.address == AsWord(lock))) {
    PopWait(slot.wait_depth, false);
  }
}

void Annotate(int operation, const void* object, const char* text, long number,
              const Caller& caller) {
  switch (operation) {
    case WAITGRAPH_OP_SET_NAME:
      if (Label* label = LabelFor(object)) CopyName(label->name, text);
      return;
    case WAITGRAPH_OP_EXECUTOR_CREATE:
      return CreateExecutor(object, text, static_cast<int32_t>(number), caller);
    case WAITGRAPH_OP_EXECUTOR_DESTROY:
      if (FindExecutor(object, caller).kind != Kind::kNone)
        FindLabel(AsWord(object))->is_executor = 0;
      return;
    case WAITGRAPH_OP_SERVE_BEGIN:
      if (const Object executor = FindExecutor(object, caller); executor.kind != Kind::kNone) {
        BeginServing(executor, caller);
      }
      return;
    case WAITGRAPH_OP_SERVE_END:
      return EndServing(object, caller);
    case WAITGRAPH_OP_SYNC_CALL_BEGIN:
      return BeginCall(FindExecutor(object, caller), caller);
    case WAITGRAPH_OP_SYNC_CALL_END:
      return EndScope("a synchronous call ended that had not begun", caller);
    case WAITGRAPH_OP_EXPECT_ON:
      return ExpectOn(FindExecutor(object, caller), caller);
    case WAITGRAPH_OP_EXPECT_NO_LOCKS_HELD:
      if (std::ranges::any_of(CurrentHolds(), CountsAsHeld)) {
        RecordIncident({.type = IncidentType::kUnexpectedLocks}, caller);
      }
      return;
    case WAITGRAPH_OP_LOCK_WAIT:
      PushWait({.object = CustomLock(object, number), .is_scope = true}, caller);
      return;
    case WAITGRAPH_OP_LOCK_GAVE_UP:
      return StopWaitingFor(object);
    case WAITGRAPH_OP_LOCK_ACQUIRED:
      StopWaitingFor(object);
      return AddHold(CustomLock(object, number), caller);
    case WAITGRAPH_OP_LOCK_RELEASE:
      if (ledger::Hold* hold = FindHold(object)) return RemoveHold(*hold);
      return NoteHandedOver(CustomLock(object, 0));
    case WAITGRAPH_OP_LOCK_DESTROY:
      Add(GenerationCounter(object), 1);
      if (Label* label = FindLabel(AsWord(object))) CopyName(label->name, nullptr);
      return;
    default:  // From a newer header.
      return;
  }
}

}  // namespace

WG_EXPORT void waitgraph_annotate(int operation, const void* object, const char* text,
                                  long number) {
  if (const Recording recording; recording) Annotate(operation, object, text, number, ThisCaller());
}

}  // namespace waitgraph::shim
