#include "interpose/annotations/executors.h"

#include <algorithm>
#include <span>

#include "interpose/annotations/annotation.h"
#include "interpose/annotations/notices.h"
#include "interpose/core/short_lock.h"
#include "interpose/core/stamp.h"
#include "interpose/core/waits.h"
#include "interpose/evidence/labels.h"
#include "interpose/evidence/served_queues.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {
namespace {

using ledger::Kind;
using ledger::Label;
using ledger::Object;

static_assert(WAITGRAPH_NO_LAYER == ledger::kNoLayer);

// Posts to an executor that nobody serves, but that somebody still could.
struct StrandedPosts {
  Object executor;
  ledger::Incident* incident;
  uint64_t count;
};

constexpr size_t kMaxStranded = 64;

constinit struct {
  ShortLock lock;
  size_t size;
  StrandedPosts entries[kMaxStranded];
} stranded{};

enum class Fate { kServedAfterAll, kLost };

void SettleStrandedPosts(const Recording& recording, const Object& executor, Fate fate) {
  if (Load(stranded.size) == 0) return;
  const Locked locked(recording, stranded.lock);
  for (size_t i = locked ? stranded.size : 0; i-- > 0;) {
    StrandedPosts& posts = stranded.entries[i];
    if (!IsSameObject(posts.executor, executor)) continue;
    if (fate == Fate::kServedAfterAll) Add(posts.incident->count, -posts.count);
    posts = stranded.entries[stranded.size - 1];
    Store(stranded.size, stranded.size - 1);
  }
}

void CreateExecutor(const Recording& recording, const Annotation& call) {
  CheckName(recording, call.text, call.caller);
  Label* label = LabelFor(recording, call.object);
  if (label == nullptr) return CountDrop();
  CopyName(label->name.text, call.text);
  label->layer = static_cast<int32_t>(call.number);
  label->servers = label->has_been_served = 0;
  label->last_server = OwnSlot(recording).thread;
  ++label->generation;
  label->is_executor = 1;
}

void DestroyExecutor(const Recording& recording, const Object& executor) {
  if (executor.kind == Kind::kNone) return;
  FindLabel(recording, executor.address)->is_executor = 0;
  SettleStrandedPosts(recording, executor, Fate::kLost);
}

void BeginServing(const Recording& recording, const Object& executor, const Caller& caller) {
  if (executor.kind == Kind::kNone) return;
  ledger::ServedQueue& served = AddServedQueue(recording, executor);
  if (served.depth++ > 0) return;
  served.take_sp = caller.sp;
  Label& label = *FindLabel(recording, executor.address);
  Add(label.servers, 1);
  Store(label.has_been_served, 1);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);  // Either this thread sees a post, or that sees it.
  SettleStrandedPosts(recording, executor, Fate::kServedAfterAll);
}

// A worker may leave its scope after the executor is destroyed, so this goes by address alone.
void EndServing(const Recording& recording, const void* executor, const Caller& caller) {
  for (ledger::ServedQueue& served : OwnSlot(recording).served) {
    if (served.queue.address != AsWord(executor) || served.depth == 0) continue;
    if (served.depth == 1) return RemoveServedQueue(recording, served);
    --served.depth;
    return;
  }
  if (FindLabel(recording, AsWord(executor)) != nullptr) {
    MisuseUnlessBlind(recording, "a serve scope ended that had not begun", caller);
  }
}

void BeginCall(const Recording& recording, const Object& executor, const Caller& caller) {
  if (const ledger::Wait* open = InnermostScope(recording);
      open != nullptr && IsRunAgain(caller, open->site.pc, open->site.sp())) {
    Misuse(recording, "a synchronous call began again that had not ended", caller);
    PopWait(recording, OwnSlot(recording).wait_depth, false);
  }
  // Whether the call blocks or not this time, the hazard is the same.
  if (executor.kind != Kind::kNone) {
    const ThreadSlot* server = FindServer(recording, executor);
    OpenIncidentsOf(recording).declared_call =
        RecordIncident(recording,
                       {.type = IncidentKind::kSyncCall,
                        .origin = CurrentExecutor(recording),
                        .target = executor,
                        .other = server != nullptr ? &server->shared.thread : nullptr,
                        .other_slot = server},
                       caller);
  }
  PushWait(recording, {.object = executor, .is_scope = true}, caller);
}

IncidentReport WrongExecutor(const Recording& recording, const Object& executor) {
  const ThreadSlot* server = FindServer(recording, executor);
  const Label& label = *FindLabel(recording, executor.address);
  const ledger::ThreadName* former = label.has_been_served != 0 ? &label.last_server : nullptr;
  return {.type = IncidentKind::kWrongExecutor,
          .origin = CurrentExecutor(recording),
          .target = executor,
          .other = server != nullptr ? &server->shared.thread : former};
}

void ExpectOn(const Recording& recording, const Object& executor, const Caller& caller) {
  if (executor.kind == Kind::kNone || FindServedQueue(recording, executor) != nullptr) return;
  RecordIncident(recording, WrongExecutor(recording, executor), caller);
}

void NotePosted(const Recording& recording, const Object& executor, const Caller& caller) {
  if (HasStopped(recording, executor)) RecordStrandedPost(recording, {.target = executor}, caller);
}

}  // namespace

void ResetExecutors() { stranded = {}; }

Object FindPastExecutor(const Recording& recording, const void* executor, const Caller& caller) {
  const Label* label = FindLabel(recording, AsWord(executor));
  if (label != nullptr && label->generation != 0) {
    return ObjectAt(executor, Kind::kExecutor, 0, label->generation);
  }
  MisuseUnlessBlind(recording, "an executor was used before its creation", caller);
  return {};
}

Object FindExecutor(const Recording& recording, const void* executor, const Caller& caller) {
  const Object found = FindPastExecutor(recording, executor, caller);
  if (found.kind == Kind::kNone || FindLabel(recording, found.address)->is_executor != 0)
    return found;
  Misuse(recording, "an executor was used after its end", caller);
  return {};
}

bool HasStopped(const Recording& recording, const Object& executor) {
  return executor.kind == Kind::kExecutor &&
         ledger::HasStopped(*FindLabel(recording, executor.address), executor.generation);
}

std::optional<IncidentReport> CheckAffinity(const Recording& recording, const Object& executor) {
  if (executor.kind == Kind::kNone || FindServedQueue(recording, executor) != nullptr)
    return std::nullopt;
  const Label& label = *FindLabel(recording, executor.address);
  const bool is_home =
      Load(label.servers) == 0 && label.last_server.serial == OwnSlot(recording).thread.serial;
  // Once another executor has its address, nothing is known of this one's threads.
  if (is_home || label.generation != executor.generation) return std::nullopt;
  return WrongExecutor(recording, executor);
}

void RecordStrandedPost(const Recording& recording, const IncidentReport& report,
                        const Caller& caller) {
  const Label& label = *FindLabel(recording, report.target.address);
  IncidentReport post = report;
  post.type = IncidentKind::kPostToStopped;
  if (label.has_been_served != 0) post.other = &label.last_server;
  if (label.is_executor == 0 || label.generation != report.target.generation) {
    RecordIncident(recording, post, caller);
    return;
  }
  if (const Locked locked(recording, stranded.lock); locked) {
    if (stranded.size == kMaxStranded) return CountDrop();
    ledger::Incident* incident = RecordIncident(recording, post, caller);
    if (incident == nullptr) return;
    const std::span known(stranded.entries, stranded.size);
    const auto same = std::ranges::find_if(known, [&](const StrandedPosts& posts) {
      return posts.incident == incident && IsSameObject(posts.executor, report.target);
    });
    if (same != known.end()) {
      ++same->count;
    } else {
      stranded.entries[stranded.size] = {report.target, incident, 1};
      Store(stranded.size, stranded.size + 1);
    }
  }
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  if (Load(label.servers) != 0)
    SettleStrandedPosts(recording, report.target, Fate::kServedAfterAll);
}

void ExceptFromDeclaredCall(const Recording& recording, ledger::Pointer mutex) {
  if (ledger::Incident* call = OpenIncidentsOf(recording).declared_call) ExceptLock(*call, mutex);
}

void AnnotateExecutor(const Recording& recording, const Annotation& call) {
  const Caller& caller = call.caller;
  switch (call.operation) {
    case WAITGRAPH_OP_EXECUTOR_CREATE:
      return CreateExecutor(recording, call);
    case WAITGRAPH_OP_EXECUTOR_DESTROY:
      return DestroyExecutor(recording, FindExecutor(recording, call.object, caller));
    case WAITGRAPH_OP_SERVE_BEGIN:
      return BeginServing(recording, FindExecutor(recording, call.object, caller), caller);
    case WAITGRAPH_OP_SERVE_END:
      return EndServing(recording, call.object, caller);
    case WAITGRAPH_OP_SYNC_CALL_BEGIN:
      return BeginCall(recording, FindExecutor(recording, call.object, caller), caller);
    case WAITGRAPH_OP_SYNC_CALL_END:
      OpenIncidentsOf(recording).declared_call = nullptr;
      return EndWaitScope(recording, Kind::kExecutor, "a synchronous call ended that had not begun",
                          caller);
    case WAITGRAPH_OP_EXPECT_ON:
      return ExpectOn(recording, FindExecutor(recording, call.object, caller), caller);
    case WAITGRAPH_OP_POSTED:
      return NotePosted(recording, FindPastExecutor(recording, call.object, caller), caller);
    default:
      return;
  }
}

}  // namespace waitgraph::shim
