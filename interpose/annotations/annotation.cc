#include "interpose/annotations/annotation.h"

#include "interpose/annotations/claims.h"
#include "interpose/annotations/executors.h"
#include "interpose/annotations/notices.h"
#include "interpose/annotations/sole_holders.h"
#include "interpose/annotations/tasks.h"
#include "interpose/annotations/tracked.h"
#include "interpose/core/arena.h"
#include "interpose/core/feature_state.h"
#include "interpose/core/points.h"
#include "interpose/core/waits.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/posts.h"

namespace waitgraph::shim {
namespace {

constexpr int kOperationsPerFamily = 100;

bool has_annotated;  // Both survive fork.
bool has_inherited_annotations;

constinit thread_local PerThread<OpenIncidents> open_incidents;

int64_t Annotate(const Recording& recording, const Annotation& call) {
  if (!Load(has_annotated)) Store(has_annotated, true);
  switch (call.operation / kOperationsPerFamily) {
    case WAITGRAPH_OP_EXECUTOR_CREATE / kOperationsPerFamily:
      AnnotateExecutor(recording, call);
      return 0;
    case WAITGRAPH_OP_SET_NAME / kOperationsPerFamily:
      AnnotateLock(recording, call);
      return 0;
    case WAITGRAPH_OP_OBJECT_CREATE / kOperationsPerFamily:
      return AnnotateObject(recording, call);
    case WAITGRAPH_OP_STEP_CREATE / kOperationsPerFamily:
      AnnotateStep(recording, call);
      return 0;
    case WAITGRAPH_OP_TASK_CREATE / kOperationsPerFamily:
      AnnotateTask(recording, call);
      return 0;
    case WAITGRAPH_OP_CLAIM_END / kOperationsPerFamily:
      return AnnotateClaim(recording, call);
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
  ResetSoleHolders();
  ResetTasks();
}

void ResetThreadAnnotations(const Recording& recording) { OpenIncidentsOf(recording) = {}; }

OpenIncidents& OpenIncidentsOf(const Recording& recording) { return open_incidents.Of(recording); }

void CloseOpenScopes(const Recording& recording, const Caller& caller) {
  AbandonVisits(recording, caller);
  AbandonTasks(recording, caller);
}

void Misuse(const Recording& recording, const char* text, const Caller& caller) {
  RecordIncident(recording, {.type = IncidentKind::kMisuse, .text = text}, caller);
}

void MisuseUnlessBlind(const Recording& recording, const char* text, const Caller& caller) {
  if (!has_inherited_annotations && Load(LedgerRoot().dropped) == 0)
    Misuse(recording, text, caller);
}

void CheckName(const Recording& recording, const char* name, const Caller& caller) {
  if (name == nullptr) return Misuse(recording, "a name was null", caller);
  size_t size = 0;
  while (size <= kHugeName && name[size] != '\0') ++size;
  if (size > kHugeName) Misuse(recording, "a name was longer than 1,024 bytes", caller);
}

const ledger::Wait* InnermostScope(const Recording& recording) {
  const ledger::Slot& slot = OwnSlot(recording);
  const bool is_recorded = IsInsideScope(recording) && slot.wait_depth <= ledger::kMaxNestedWaits;
  return is_recorded ? &slot.waits[slot.wait_depth - 1] : nullptr;
}

void EndWaitScope(const Recording& recording, ledger::Kind kind, const char* complaint,
                  const Caller& caller) {
  const ledger::Slot& slot = OwnSlot(recording);
  if (!IsInsideScope(recording)) return MisuseUnlessBlind(recording, complaint, caller);
  const ledger::Wait* open = InnermostScope(recording);
  if (open != nullptr && open->object.kind != kind && open->object.kind != ledger::Kind::kNone)
    return Misuse(recording, complaint, caller);
  PopWait(recording, slot.wait_depth, false);
  ForgetPosts(recording);
}

WG_EXPORT int64_t waitgraph_annotate(int operation, const void* object, const void* other,
                                     const char* text, int64_t number, int flags) {
  const Annotation call{operation, object, other, text, number, flags, ThisCaller()};
  if (AnnotateLockUse(call)) return 0;
  ReachPoint(PointKind::kAnnotation, AsWord(object), call.caller);
  const Recording recording;
  return recording ? Annotate(recording, call) : 0;
}

}  // namespace waitgraph::shim
