#include "interpose/annotations/annotation.h"

#include "interpose/annotations/claims.h"
#include "interpose/annotations/executors.h"
#include "interpose/annotations/hooks.h"
#include "interpose/annotations/tasks.h"
#include "interpose/annotations/tracked.h"
#include "interpose/recorder/arena.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/queues.h"
#include "interpose/recorder/waits.h"

namespace waitgraph::shim {
namespace {

constexpr int kOperationsPerFamily = 100;

bool has_annotated;  // Both survive fork.
bool has_inherited_annotations;

int64_t Annotate(const Annotation& call) {
  if (!Load(has_annotated)) Store(has_annotated, true);
  switch (call.operation / kOperationsPerFamily) {
    case WAITGRAPH_OP_EXECUTOR_CREATE / kOperationsPerFamily:
      AnnotateExecutor(call);
      return 0;
    case WAITGRAPH_OP_SET_NAME / kOperationsPerFamily:
      AnnotateLock(call);
      return 0;
    case WAITGRAPH_OP_OBJECT_CREATE / kOperationsPerFamily:
      return AnnotateObject(call);
    case WAITGRAPH_OP_STEP_CREATE / kOperationsPerFamily:
      AnnotateStep(call);
      return 0;
    case WAITGRAPH_OP_TASK_CREATE / kOperationsPerFamily:
      AnnotateTask(call);
      return 0;
    case WAITGRAPH_OP_CLAIM_END / kOperationsPerFamily:
      return AnnotateClaim(call);
    default:
      return 0;
  }
}

}  // namespace

void ResetAnnotations() {
  has_inherited_annotations = has_annotated;
  ResetExecutors();
  ResetTracked();
  ResetClaims();
  ResetTasks();
}

void CloseOpenScopes(const Caller& caller) {
  AbandonVisits(caller);
  AbandonTasks(caller);
}

void Misuse(const char* text, const Caller& caller) {
  RecordIncident({.type = IncidentKind::kMisuse, .text = text}, caller);
}

void MisuseUnlessBlind(const char* text, const Caller& caller) {
  if (!has_inherited_annotations && Load(LedgerRoot().dropped) == 0) Misuse(text, caller);
}

void CheckName(const char* name, const Caller& caller) {
  if (name == nullptr) return Misuse("a name was null", caller);
  size_t size = 0;
  while (size <= kHugeName && name[size] != '\0') ++size;
  if (size > kHugeName) Misuse("a name was longer than 1,024 bytes", caller);
}

void EndWaitScope(ledger::Kind kind, const char* complaint, const Caller& caller) {
  const ledger::Slot& slot = OwnSlot();
  if (!IsInsideScope()) return MisuseUnlessBlind(complaint, caller);
  if (slot.wait_depth <= ledger::kMaxNestedWaits) {
    const ledger::Kind open = slot.waits[slot.wait_depth - 1].object.kind;
    if (open != kind && open != ledger::Kind::kNone) return Misuse(complaint, caller);
  }
  PopWait(slot.wait_depth, false);
  ForgetPosts();
}

WG_EXPORT int64_t waitgraph_annotate(int operation, const void* object, const void* other,
                                     const char* text, int64_t number, int flags) {
  const Recording recording;
  return recording ? Annotate({operation, object, other, text, number, flags, ThisCaller()}) : 0;
}

}  // namespace waitgraph::shim
