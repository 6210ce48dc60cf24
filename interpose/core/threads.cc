#include "interpose/core/threads.h"

#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "interpose/core/depot.h"
#include "interpose/core/holds.h"
#include "interpose/core/jumps.h"
#include "interpose/core/monitor_link.h"
#include "interpose/core/order_log.h"
#include "interpose/core/stack_window.h"
#include "interpose/platform/libc.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

pthread_mutex_t* LifeOf(ThreadSlot& slot) {
  static_assert(sizeof(pthread_mutex_t) <= sizeof(slot.shared.life));
  return reinterpret_cast<pthread_mutex_t*>(slot.shared.life);
}

// Locks that later destructors take are still recorded.
void RecordThreadExit() {
  const Recording recording;
  if (!recording) return;
  RefreshOwnName(recording);
  hooks::OnThreadExit(recording, ThisCaller());
  LogThreadEnd(recording.slot());
  RetireSlot(recording.slot());
}

}  // namespace

void AdoptSlot(const Recording& recording, ThreadSlot& slot) {
  ThreadState& thread = recording.thread();
  // What is kept belongs to a thread that has come through a fork.
  thread = ThreadState{.busy = true,
                       .opened_at = thread.opened_at,
                       .tid_before_fork = thread.tid_before_fork,
                       .stack = thread.stack,
                       .window = thread.window,
                       .guards = thread.guards,
                       .has_exit_destructor = thread.has_exit_destructor};
  thread.slot = &slot;
  ResetHolds(thread);
  thread.chain_seed = Mix(fork_page.epoch, slot.shared.thread.serial);
  thread.next_stamp = FirstStamp(thread.chain_seed, slot.shared.thread.serial);
  slot.shared.thread.tid = thread.tid = OwnTid();
  OrderForSignals();
  thread.epoch = fork_page.epoch;
  ChoosePath(thread);
  OpenStackWindow(thread);
  IndexSlot(slot, pthread_self());
  Store(slot.shared.state, ledger::SlotState::kRunning);
  if (thread.tid != OwnPid()) {
    thread.is_marked_at_death = libc::MarkAtDeath(LifeOf(slot));
    if (slot.start_routine == nullptr) ReapWhenGone(slot);
  }
  hooks::OnThreadStart(recording);
}

// The slot is one of a foreign thread's, which the reaper frees.
void GiveUpEarlySlot(ThreadState& thread) {
  if (thread.is_marked_at_death) libc::UnmarkAtDeath(LifeOf(*thread.slot));
  Store(thread.slot->shared.handle, 0);
  Store(thread.slot->shared.state, ledger::SlotState::kFree);
}

void LeaveThread(void* /*unused*/) {
  CloseAllAbandoned();
  thread_state.has_left_routine = true;
  if (!thread_state.has_exit_destructor) RecordThreadExit();
}

bool NeedsExitDestructor() { return !std::exchange(thread_state.has_exit_destructor, true); }

void RunExitDestructor(void* /*unused*/) {
  thread_state.has_exit_destructor = false;
  // These destructors also run when a thread calls exit.
  if (thread_state.has_left_routine) RecordThreadExit();
}

void RecordExitCall() {
  if (thread_state.epoch != fork_page.epoch) return;
  CloseAllAbandoned();
  const Recording recording;
  if (!recording || recording.slot().start_routine != nullptr) return;
  RefreshOwnName(recording);
  LogThreadEnd(recording.slot());
  RetireSlot(recording.slot());
}

const ledger::ThreadName& RefreshOwnName(const Recording& recording) {
  Sys(SYS_prctl, PR_GET_NAME, OwnSlot(recording).thread.name);
  return OwnSlot(recording).thread;
}

ThreadSlot* PrepareThread(const pthread_attr_t* attributes, void* routine, void* argument,
                          const Caller& caller) {
  const Recording recording;
  ThreadSlot* slot = recording ? ClaimSlot() : nullptr;
  if (slot == nullptr) return nullptr;
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  int detach_state = PTHREAD_CREATE_JOINABLE;
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &slot->stack_size);
  if (attributes != nullptr) pthread_attr_getdetachstate(attributes, &detach_state);
  if (detach_state == PTHREAD_CREATE_DETACHED) MarkDetached(*slot);
  slot->users = 2;
  slot->start_phase = StartPhase::kCreated;
  slot->start_routine = routine;
  slot->start_argument = argument;
  const uint32_t inherited = recording.slot().origin;
  slot->origin =
      inherited != 0 ? inherited : SaveLiveSite(recording, caller) & ~ledger::kRepeatedSite;
  std::ranges::copy(OwnSlot(recording).thread.name, slot->shared.thread.name);
  hooks::BeforeCreate(recording, *slot, caller);
  LogOtherThread(recording, ledger::LogType::kCreated, slot->shared.thread.serial);
  return slot;
}

// The creator may join before the thread has run, so whichever is first indexes the slot.
int FinishCreation(ThreadSlot& slot, int result, const pthread_t* handle) {
  if (result != 0) {
    ReleaseSlot(slot);
  } else if (CompareAndSwap(slot.start_phase, StartPhase::kCreated, StartPhase::kCreatorReads)) {
    IndexSlot(slot, *handle);
    Store(slot.start_phase, StartPhase::kIndexed);
  }
  ReleaseSlot(slot);
  return result;
}

// The thread may free its creator's `handle` once it runs, so it lets a read of that finish.
void EnterThread(ThreadSlot& slot) {
  const Recording recording(slot);
  if (!CompareAndSwap(slot.start_phase, StartPhase::kCreated, StartPhase::kIndexed)) {
    YieldUntil([&] { return Load(slot.start_phase) == StartPhase::kIndexed; });
  }
}

void FinishJoin(const Recording& recording, const ThreadSlot& target, const ledger::Object& exit,
                const Caller& caller) {
  const auto serial = static_cast<uint32_t>(exit.address);
  // A framework may wait for a detached thread, whose slot can have passed to another by now.
  if (exit.mode == 0 && target.shared.thread.serial == serial) {
    hooks::AfterJoin(recording, target, caller);
  }
  LogOtherThread(recording, ledger::LogType::kJoined, serial);
}

void RecordSelfJoin(const Caller& caller) {
  if (const Recording recording; recording) hooks::OnSelfJoin(recording, caller);
  AskMonitor(protocol::Request::kAboutToDie);
}

void RecordDetach(pthread_t handle, const Caller& caller) {
  const Recording recording;
  ThreadSlot* slot = recording ? FindSlot(handle) : nullptr;
  if (slot == nullptr) return;
  MarkDetached(*slot);
  if (slot == &recording.slot()) hooks::OnSelfDetach(recording, caller);
}

}  // namespace waitgraph::shim
