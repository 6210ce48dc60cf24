#include "tests/shim/fixture.h"

#include <sys/wait.h>
#include <unistd.h>

#include <mutex>
#include <utility>

#include "interpose/core/holds.h"
#include "interpose/core/hooks.h"
#include "interpose/core/monitor_filters.h"
#include "interpose/core/monitor_launch.h"
#include "interpose/core/monitor_link.h"
#include "interpose/core/monitor_verdict.h"
#include "interpose/core/threads.h"
#include "interpose/evidence/awaited.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/joins.h"
#include "interpose/evidence/labels.h"
#include "interpose/evidence/lock_history.h"
#include "interpose/evidence/posts.h"
#include "interpose/evidence/reactors.h"
#include "interpose/evidence/served_queues.h"
#include "interpose/evidence/signallers.h"
#include "interpose/evidence/wakes.h"
#include "interpose/platform/libc.h"

namespace waitgraph::shim {
namespace {

std::mutex calls_mutex;
std::string noted_calls;

// A hook that may block must find that it can open a Recording of its own.
void NoteBlockingCall(const std::string& word) {
  const Recording recording;
  NoteCall(recording ? word : word + "-while-recording");
}

}  // namespace

ledger::Object LockAt(uint64_t address, int mode) {
  return ObjectAt(At<void>(address), ledger::Kind::kMutex, mode, 1);
}

void Take(const ledger::Object& lock, const Caller& caller) {
  const Recording recording;
  AddHold(recording, lock, caller);
}

void Drop(uint64_t address) {
  const Recording recording;
  RemoveHold(recording, *FindHold(recording, At<void>(address)));
}

Addresses Held() {
  const Recording recording;
  Addresses held;
  for (const ledger::Hold& hold : CurrentHolds(recording)) held.push_back(hold.lock.address);
  return held;
}

void NoteCall(const std::string& word) {
  const std::lock_guard lock(calls_mutex);
  noted_calls += noted_calls.empty() ? word : " " + word;
}

std::string Calls() {
  const std::lock_guard lock(calls_mutex);
  return std::exchange(noted_calls, "");
}

const ThreadSlot& RunThread(const std::function<void()>& body) {
  void* (*routine)(void*) = [](void* raw) -> void* {
    (*static_cast<const std::function<void()>*>(raw))();
    return nullptr;
  };
  ThreadSlot* slot =
      PrepareThread(nullptr, reinterpret_cast<void*>(routine), At<void>(AsWord(&body)), kCaller);
  pthread_t handle{};
  FinishCreation(*slot, pthread_create(&handle, nullptr, StartThread<void*>, slot), &handle);
  Join(handle, 0, kCaller, [handle] { return pthread_join(handle, nullptr); });
  return *slot;
}

int RunInChild(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body());
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

WithLedger::WithLedger() {
  has_fake_monitor = true;
  libc::is_next_in_line = true;  // The sanitizers have no interest in locks.
  thread_state.tid_before_fork = 0;
  fork_page = {};  // As a fork does.
  const Recording recording;
  Calls();
}

// --- The monitor ---

bool has_fake_monitor;

void FindOrStartMonitor() {}
void AdvertiseMonitor() {}
bool HasMonitor() { return has_fake_monitor; }
void InheritFilters() {}
int StatusAtExit(int status) { return status; }
void SendLedger(int /*fd*/) {}
bool SendFile(int /*fd*/) { return true; }
std::optional<protocol::Reply> AskMonitor(protocol::Request /*request*/) {
  NoteBlockingCall("AskMonitor");
  return std::nullopt;
}

// The tests of a feature call it themselves, so features are told here only when to start afresh.
namespace hooks {

void AtPoint(const ReachedPoint& point, const Caller&) {
  if (point.kind == PointKind::kLock) NoteBlockingCall("BeforeAcquire");
  if (point.kind == PointKind::kUnlock) NoteBlockingCall("BeforeRelease");
}
void BeforeCreate(const Recording&, const ThreadSlot&, const Caller&) {}
void AfterAcquire(const Recording&, const ledger::Object&, Marks* marks, const Caller&) {
  NoteCall(marks != nullptr ? "AfterAcquire(marks)" : "AfterAcquire");
}
void OnMisuse(const Recording&, const LockMisuse& misuse, const Caller*) {
  NoteCall(std::string(RowOf(misuse.kind)->name));
}
void OnNewChain(const Recording&, const ledger::Hold&) {}
void OnOwnerDied(const Recording&, ledger::Pointer) {}

const WaitTargets* BeforeBareWait(const Recording&, const ledger::Object&, const Caller&) {
  static const WaitTargets targets = {LockAt(0x77)};
  NoteCall("BeforeBareWait");
  return &targets;
}
void AfterBareWait(const Recording&, const WaitRequest&, bool timed_out, const Caller&) {
  NoteCall(timed_out ? "AfterBareWait(timed-out)" : "AfterBareWait");
}
const WaitTargets* BeforeConditionWait(const Recording&, const WaitRequest&, const ledger::Hold*,
                                       Marks* marks) {
  NoteCall(marks != nullptr ? "BeforeConditionWait(marks)" : "BeforeConditionWait");
  return nullptr;
}
void AfterConditionWait(const Recording&, const WaitRequest&, Marks*, bool, const Caller&) {
  NoteCall("AfterConditionWait");
}
void OnWake(const Recording&, ledger::Pointer, const Caller&) { NoteCall("OnWake"); }

void OnThreadStart(const Recording& recording) {
  ResetOwnSignals(recording);
  ResetPosts(recording);
  ResetServedQueues(recording);
  ResetReactor(recording);
}
void OnThreadExit(const Recording&, const Caller&) { NoteCall("OnThreadExit"); }
void OnSlotReuse(const ThreadSlot& slot) { ForgetLockHistory(slot); }
void BeforeJoin(const Recording&) {}
void AfterJoin(const Recording&, const ThreadSlot&, const Caller&) { NoteCall("AfterJoin"); }
void OnSelfJoin(const Recording&, const Caller&) { NoteCall("OnSelfJoin"); }
void OnSelfDetach(const Recording&, const Caller&) { NoteCall("OnSelfDetach"); }

void OnNewLedger() {
  ResetLabels();
  ResetIncidents();
  ResetWakes();
  ReserveSignallers();
  ResetLockHistory();
  ReserveAwaited();
}
void BeforeFork(const Recording&) { NoteCall("BeforeFork"); }
void AfterForkInParent() { NoteCall("AfterForkInParent"); }
void AfterForkInChild(const Recording&) { NoteCall("AfterForkInChild"); }
void OnExit() {}

}  // namespace hooks
}  // namespace waitgraph::shim
