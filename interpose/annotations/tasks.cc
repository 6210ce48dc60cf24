#include "interpose/annotations/tasks.h"

#include <algorithm>
#include <utility>

#include "interpose/annotations/claims.h"
#include "interpose/annotations/executors.h"
#include "interpose/core/depot.h"
#include "interpose/core/holds.h"
#include "interpose/core/recycled.h"
#include "interpose/core/stamp.h"
#include "interpose/platform/sys.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {
namespace {

constexpr size_t kMaxTasks = size_t{1} << 18;
constexpr size_t kMaxNesting = 1024;
constexpr char kUntracedSuspension[] = "a task suspended earlier without Traced or SuspendScope";

constinit struct {
  Pool<Task, kMaxTasks> records;
  Index<Task, 16> index;
  uint32_t last_number;
  bool has_lost_track;
} tasks{};

// A claim goes to the task that seems to be running, so any of them may now be another's. Only
// the first complaint counts, since the others follow from it.
void LoseTrack(const Recording& recording, const char* complaint, const Caller& caller) {
  if (std::exchange(tasks.has_lost_track, true)) return;
  Misuse(recording, complaint, caller);
  WithdrawClaimsOfTasks();
}

// A task that really runs has its frame below any that it starts. So if this very instruction has
// resumed one that is still open, that frame has gone without a word.
bool FollowsSilentSuspension(const Recording& recording, const Caller& caller) {
  constexpr size_t kTasksChecked = 8;
  const Task* open = CurrentTask(recording);
  for (size_t i = 0; open != nullptr && i < kTasksChecked;
       ++i, open = RecordOf<Task>(open->outer)) {
    if (IsRunAgain(caller, open->resumer.pc, open->resumer.sp)) return true;
  }
  return false;
}

void MarkSuspended(const Recording& recording, Task& task, const Caller& caller) {
  task.site = SaveLiveSite(recording, caller);
  task.since_us = NowUs();
  task.thread = 0;
  Store(task.token, NewToken());
}

// Takes it out of the nest of tasks that this thread runs, wherever it is in that.
void LeaveThread(const Recording& recording, const Task& task) {
  ledger::Object* entry = &OwnSlot(recording).task;
  for (size_t depth = 0; depth < kMaxNesting && RecordOf<Task>(*entry) != nullptr; ++depth) {
    if (RecordOf<Task>(*entry) == &task) {
      *entry = task.outer;
      return;
    }
    entry = &RecordOf<Task>(*entry)->outer;
  }
}

void EndTask(const Recording& recording, Task& task) {
  if (task.thread == OwnSlot(recording).thread.serial) LeaveThread(recording, task);
  OrphanClaims(task.claims);
  task.self = {};
  tasks.index.Remove(task);
  tasks.records.Give(task);
}

ledger::Object ExecutorOf(const Recording& recording, const Annotation& call) {
  return call.other != nullptr ? FindExecutor(recording, call.other, call.caller)
                               : ledger::Object{};
}

void CreateTask(const Recording& recording, const Annotation& call) {
  CheckName(recording, call.text, call.caller);
  if (Task* former = FindTask(call.object)) {
    Misuse(recording, "a task was created twice", call.caller);
    EndTask(recording, *former);
  }
  Task* task = tasks.index.Prepare() ? tasks.records.Take([](Task& /*added*/) {}) : nullptr;
  if (task == nullptr) return;
  CopyName(task->name.text, call.text);
  task->executor = ExecutorOf(recording, call);
  MarkSuspended(recording, *task, call.caller);
  // A report shows the number as a positive int.
  tasks.last_number = tasks.last_number % INT32_MAX + 1;
  task->self = ObjectAt(task, ledger::Kind::kTask, 0, tasks.last_number);
  tasks.index.Add(*task, AsWord(call.object));
}

void Resume(const Recording& recording, Task& task, const Caller& caller) {
  if (task.thread != 0)
    return LoseTrack(recording, "a task was resumed that was not suspended", caller);
  if (FollowsSilentSuspension(recording, caller)) LoseTrack(recording, kUntracedSuspension, caller);
  task.resumer = caller;
  task.outer = OwnSlot(recording).task;
  task.first_hold = CurrentHolds(recording).size();
  task.since_us = NowUs();
  task.thread = OwnSlot(recording).thread.serial;
  Store(task.token, NewToken());
  OwnSlot(recording).task = task.self;
}

void Suspend(const Recording& recording, Task& task, const Caller& caller) {
  if (task.thread != OwnSlot(recording).thread.serial) {
    return LoseTrack(recording, "a task was suspended that this thread did not run", caller);
  }
  // Either this one or the one on top of it went on when the other should have.
  if (CurrentTask(recording) != &task) LoseTrack(recording, kUntracedSuspension, caller);
  const std::span<ledger::Hold> holds = CurrentHolds(recording);
  if (std::ranges::any_of(holds.subspan(std::min(task.first_hold, holds.size())), CountsAsHeld)) {
    const ledger::NamedObject named{
        .object = {.kind = ledger::Kind::kTask}, .layer = ledger::kNoLayer, .name = task.name};
    RecordIncident(recording,
                   {.type = IncidentKind::kSuspendedUnderLock,
                    .first_hold = task.first_hold,
                    .named_target = &named},
                   caller);
  }
  LeaveThread(recording, task);
  MarkSuspended(recording, task, caller);
}

}  // namespace

void ResetTasks() {
  tasks.index.Reset();
  tasks = {};
}

Task* FindTask(const void* handle) { return tasks.index.Find(AsWord(handle)); }

bool CanTellRunningTask() { return !tasks.has_lost_track; }

void CheckAwaitedTask(const Recording& recording, const Task& task, const Caller& caller) {
  if (&task == CurrentTask(recording) && caller.sp > task.resumer.sp)
    LoseTrack(recording, kUntracedSuspension, caller);
}

Task* CurrentTask(const Recording& recording) {
  Task* task = RecordOf<Task>(OwnSlot(recording).task);
  return task != nullptr && task->thread == OwnSlot(recording).thread.serial ? task : nullptr;
}

void AbandonTasks(const Recording& recording, const Caller& caller) {
  if (ThreadClaims(recording) == nullptr && OwnSlot(recording).task.kind == ledger::Kind::kNone)
    return;
  const Locked locked(recording, ClaimsLock());
  if (!locked) return;
  OrphanClaims(ThreadClaims(recording));
  while (Task* task = CurrentTask(recording)) {
    Misuse(recording, "a thread ended while it ran a task", caller);
    EndTask(recording, *task);
  }
}

void AnnotateTask(const Recording& recording, const Annotation& call) {
  const Locked locked(recording, ClaimsLock());
  if (!locked || call.operation > WAITGRAPH_OP_TASK_END) return;
  if (call.operation == WAITGRAPH_OP_TASK_CREATE) return CreateTask(recording, call);
  Task* task = FindTask(call.object);
  if (task == nullptr) {
    // The last callback of a chain often destroys the task inside its scope.
    if (call.operation == WAITGRAPH_OP_TASK_SUSPEND) return;
    return MisuseUnlessBlind(recording, "a task was used before its creation or after its end",
                             call.caller);
  }
  if (call.operation == WAITGRAPH_OP_TASK_RESUME) return Resume(recording, *task, call.caller);
  if (call.operation == WAITGRAPH_OP_TASK_SUSPEND) return Suspend(recording, *task, call.caller);
  if (call.operation == WAITGRAPH_OP_TASK_END) return EndTask(recording, *task);
  task->executor = ExecutorOf(recording, call);
}

}  // namespace waitgraph::shim
