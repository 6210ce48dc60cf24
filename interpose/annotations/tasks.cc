#include "interpose/annotations/tasks.h"

#include <algorithm>

#include "interpose/annotations/claims.h"
#include "interpose/annotations/executors.h"
#include "interpose/recorder/holds.h"
#include "interpose/recorder/labels.h"
#include "interpose/recorder/recycled.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

namespace waitgraph::shim {
namespace {

constexpr size_t kMaxTasks = size_t{1} << 18;
constexpr size_t kMaxNesting = 1024;

struct {
  Pool<Task, kMaxTasks> records;
  Index<Task, 16> index;
  uint32_t last_number;
} tasks;

Task* TaskAt(const ledger::Object& reference) {
  auto* task = At<Task>(reference.address);
  return task != nullptr && IsSameObject(task->self, reference) ? task : nullptr;
}

void MarkSuspended(Task& task, const Caller& caller) {
  task.site = SaveLiveSite(caller);
  task.since_us = NowUs();
  task.thread = 0;
  Store(task.token, NewToken());
}

// Takes it out of the nest of tasks that this thread runs, wherever it is in that.
void LeaveThread(const Task& task) {
  ledger::Object* entry = &OwnSlot().task;
  for (size_t depth = 0; depth < kMaxNesting && TaskAt(*entry) != nullptr; ++depth) {
    if (TaskAt(*entry) == &task) {
      *entry = task.outer;
      return;
    }
    entry = &TaskAt(*entry)->outer;
  }
}

void EndTask(Task& task) {
  if (task.thread == OwnSlot().thread.serial) LeaveThread(task);
  OrphanClaims(task.claims);
  task.self = {};
  tasks.index.Remove(task);
  tasks.records.Give(task);
}

ledger::Object ExecutorOf(const Annotation& call) {
  return call.other != nullptr ? FindExecutor(call.other, call.caller) : ledger::Object{};
}

void CreateTask(const Annotation& call) {
  CheckName(call.text, call.caller);
  if (Task* former = FindTask(call.object)) {
    Misuse("a task was created twice", call.caller);
    EndTask(*former);
  }
  Task* task = tasks.index.Prepare() ? tasks.records.Take([](Task& /*added*/) {}) : nullptr;
  if (task == nullptr) return;
  CopyName(task->name, call.text);
  task->executor = ExecutorOf(call);
  MarkSuspended(*task, call.caller);
  // A report shows the number as a positive int.
  tasks.last_number = tasks.last_number % INT32_MAX + 1;
  task->self = ObjectAt(task, ledger::Kind::kTask, 0, tasks.last_number);
  tasks.index.Add(*task, Mix(0, AsWord(call.object)));
}

void Resume(Task& task, const Caller& caller) {
  if (task.thread != 0) return Misuse("a task was resumed that was not suspended", caller);
  task.outer = OwnSlot().task;
  task.first_hold = CurrentHolds().size();
  task.since_us = NowUs();
  task.thread = OwnSlot().thread.serial;
  Store(task.token, NewToken());
  OwnSlot().task = task.self;
}

void Suspend(Task& task, const Caller& caller) {
  if (task.thread != OwnSlot().thread.serial) {
    return Misuse("a task was suspended that this thread did not run", caller);
  }
  const std::span<ledger::Hold> holds = CurrentHolds();
  if (std::ranges::any_of(holds.subspan(std::min(task.first_hold, holds.size())), CountsAsHeld)) {
    const ledger::NamedObject party{
        .object = {.kind = ledger::Kind::kTask}, .layer = ledger::kNoLayer, .name = task.name};
    RecordIncident({.type = IncidentKind::kSuspendedUnderLock,
                    .first_hold = task.first_hold,
                    .named_target = &party},
                   caller);
  }
  LeaveThread(task);
  MarkSuspended(task, caller);
}

}  // namespace

void ResetTasks() {
  tasks.index.Reset();
  tasks = {};
}

// Mix is one to one, so the key stands for the handle.
Task* FindTask(const void* handle) {
  return tasks.index.Find(Mix(0, AsWord(handle)), [](const Task& /*task*/) { return true; });
}

Task* CurrentTask() {
  Task* task = TaskAt(OwnSlot().task);
  return task != nullptr && task->thread == OwnSlot().thread.serial ? task : nullptr;
}

void AbandonTasks(const Caller& caller) {
  if (thread_state.slot->claims == nullptr && OwnSlot().task.kind == ledger::Kind::kNone) return;
  const Locked locked(ClaimsLock());
  if (!locked) return;
  OrphanClaims(thread_state.slot->claims);
  while (Task* task = CurrentTask()) {
    Misuse("a thread ended while it ran a task", caller);
    EndTask(*task);
  }
}

void AnnotateTask(const Annotation& call) {
  const Locked locked(ClaimsLock());
  if (!locked || call.operation > WAITGRAPH_OP_TASK_END) return;
  if (call.operation == WAITGRAPH_OP_TASK_CREATE) return CreateTask(call);
  Task* task = FindTask(call.object);
  if (task == nullptr) {
    // The last callback of a chain often destroys the task inside its scope.
    if (call.operation == WAITGRAPH_OP_TASK_SUSPEND) return;
    return MisuseUnlessBlind("a task was used before its creation or after its end", call.caller);
  }
  if (call.operation == WAITGRAPH_OP_TASK_RESUME) return Resume(*task, call.caller);
  if (call.operation == WAITGRAPH_OP_TASK_SUSPEND) return Suspend(*task, call.caller);
  if (call.operation == WAITGRAPH_OP_TASK_END) return EndTask(*task);
  task->executor = ExecutorOf(call);
}

}  // namespace waitgraph::shim
