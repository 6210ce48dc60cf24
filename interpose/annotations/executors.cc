#include "interpose/annotations/executors.h"

#include <algorithm>
#include <span>

#include "interpose/annotations/annotation.h"
#include "interpose/recorder/labels.h"
#include "interpose/recorder/queues.h"
#include "interpose/recorder/short_lock.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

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

struct {
  ShortLock lock;
  size_t size;
  StrandedPosts entries[kMaxStranded];
} stranded;

enum class Fate { kServedAfterAll, kLost };

void SettleStrandedPosts(const Object& executor, Fate fate) {
  if (Load(stranded.size) == 0) return;
  const Locked locked(stranded.lock);
  for (size_t i = locked ? stranded.size : 0; i-- > 0;) {
    StrandedPosts& posts = stranded.entries[i];
    if (!IsSameObject(posts.executor, executor)) continue;
    if (fate == Fate::kServedAfterAll) Add(posts.incident->count, -posts.count);
    posts = stranded.entries[stranded.size - 1];
    Store(stranded.size, stranded.size - 1);
  }
}

void CreateExecutor(const Annotation& call) {
  CheckName(call.text, call.caller);
  Label* label = LabelFor(call.object);
  if (label == nullptr) return CountDrop();
  CopyName(label->name, call.text);
  label->layer = static_cast<int32_t>(call.number);
  label->servers = label->has_been_served = 0;
  label->last_server = OwnSlot().thread;
  ++label->generation;
  label->is_executor = 1;
}

void DestroyExecutor(const Object& executor) {
  if (executor.kind == Kind::kNone) return;
  FindLabel(executor.address)->is_executor = 0;
  SettleStrandedPosts(executor, Fate::kLost);
}

void BeginServing(const Object& executor, const Caller& caller) {
  if (executor.kind == Kind::kNone) return;
  ledger::ServedQueue& service = AddService(executor);
  if (service.depth++ > 0) return;
  service.take_sp = caller.sp;
  Label& label = *FindLabel(executor.address);
  Add(label.servers, 1);
  Store(label.has_been_served, 1);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);  // Either this thread sees a post, or that sees it.
  SettleStrandedPosts(executor, Fate::kServedAfterAll);
}

// A worker may leave its scope after the executor is destroyed, so this goes by address alone.
void EndServing(const void* executor, const Caller& caller) {
  for (ledger::ServedQueue& service : OwnSlot().served) {
    if (service.queue.address != AsWord(executor) || service.depth == 0) continue;
    if (service.depth == 1) return RemoveService(service);
    --service.depth;
    return;
  }
  if (FindLabel(AsWord(executor)) != nullptr) {
    MisuseUnlessBlind("a serve scope ended that had not begun", caller);
  }
}

void BeginCall(const Object& executor, const Caller& caller) {
  // Whether the call blocks or not this time, the hazard is the same.
  if (executor.kind != Kind::kNone) {
    const ThreadSlot* server = FindServer(executor);
    thread_state.declared_call =
        RecordIncident({.type = IncidentKind::kSyncCall,
                        .origin = CurrentExecutor(),
                        .target = executor,
                        .other = server != nullptr ? &server->shared.thread : nullptr,
                        .other_slot = server},
                       caller);
  }
  PushWait({.object = executor, .is_scope = true}, caller);
}

IncidentReport WrongExecutor(const Object& executor) {
  const ThreadSlot* server = FindServer(executor);
  const Label& label = *FindLabel(executor.address);
  const ledger::ThreadName* former = label.has_been_served != 0 ? &label.last_server : nullptr;
  return {.type = IncidentKind::kWrongExecutor,
          .origin = CurrentExecutor(),
          .target = executor,
          .other = server != nullptr ? &server->shared.thread : former};
}

void ExpectOn(const Object& executor, const Caller& caller) {
  if (executor.kind == Kind::kNone || FindService(executor) != nullptr) return;
  RecordIncident(WrongExecutor(executor), caller);
}

void NotePosted(const Object& executor, const Caller& caller) {
  if (HasStopped(executor)) RecordStrandedPost({.target = executor}, caller);
}

}  // namespace

void ResetExecutors() { stranded = {}; }

Object FindPastExecutor(const void* executor, const Caller& caller) {
  const Label* label = FindLabel(AsWord(executor));
  if (label != nullptr && label->generation != 0) {
    return ObjectAt(executor, Kind::kExecutor, 0, label->generation);
  }
  MisuseUnlessBlind("an executor was used before its creation", caller);
  return {};
}

Object FindExecutor(const void* executor, const Caller& caller) {
  const Object found = FindPastExecutor(executor, caller);
  if (found.kind == Kind::kNone || FindLabel(found.address)->is_executor != 0) return found;
  Misuse("an executor was used after its end", caller);
  return {};
}

bool HasStopped(const Object& executor) {
  return executor.kind == Kind::kExecutor &&
         ledger::HasStopped(*FindLabel(executor.address), executor.generation);
}

std::optional<IncidentReport> CheckAffinity(const Object& executor) {
  if (executor.kind == Kind::kNone || FindService(executor) != nullptr) return std::nullopt;
  const Label& label = *FindLabel(executor.address);
  const bool is_home =
      Load(label.servers) == 0 && label.last_server.serial == OwnSlot().thread.serial;
  // Once another executor has its address, nothing is known of this one's threads.
  if (is_home || label.generation != executor.generation) return std::nullopt;
  return WrongExecutor(executor);
}

void RecordStrandedPost(const IncidentReport& report, const Caller& caller) {
  const Label& label = *FindLabel(report.target.address);
  IncidentReport post = report;
  post.type = IncidentKind::kPostToStopped;
  if (label.has_been_served != 0) post.other = &label.last_server;
  if (label.is_executor == 0 || label.generation != report.target.generation) {
    RecordIncident(post, caller);
    return;
  }
  if (const Locked locked(stranded.lock); locked) {
    if (stranded.size == kMaxStranded) return CountDrop();
    ledger::Incident* incident = RecordIncident(post, caller);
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
  if (Load(label.servers) != 0) SettleStrandedPosts(report.target, Fate::kServedAfterAll);
}

void AnnotateExecutor(const Annotation& call) {
  const Caller& caller = call.caller;
  switch (call.operation) {
    case WAITGRAPH_OP_EXECUTOR_CREATE:
      return CreateExecutor(call);
    case WAITGRAPH_OP_EXECUTOR_DESTROY:
      return DestroyExecutor(FindExecutor(call.object, caller));
    case WAITGRAPH_OP_SERVE_BEGIN:
      return BeginServing(FindExecutor(call.object, caller), caller);
    case WAITGRAPH_OP_SERVE_END:
      return EndServing(call.object, caller);
    case WAITGRAPH_OP_SYNC_CALL_BEGIN:
      return BeginCall(FindExecutor(call.object, caller), caller);
    case WAITGRAPH_OP_SYNC_CALL_END:
      thread_state.declared_call = nullptr;
      return EndWaitScope(Kind::kExecutor, "a synchronous call ended that had not begun", caller);
    case WAITGRAPH_OP_EXPECT_ON:
      return ExpectOn(FindExecutor(call.object, caller), caller);
    case WAITGRAPH_OP_POSTED:
      return NotePosted(FindPastExecutor(call.object, caller), caller);
    default:
      return;
  }
}

}  // namespace waitgraph::shim
