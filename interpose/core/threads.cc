#include "interpose/core/threads.h"

#include <sys/prctl.h>

#include <algorithm>

#include "interpose/core/depot.h"
#include "interpose/core/monitor_link.h"
#include "interpose/core/order_log.h"
#include "interpose/platform/libc.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

pthread_key_t exit_key;
bool has_exit_key;

// Code on a fiber or a signal stack falls outside these bounds, and gets no trail.
void FindStackBounds(ThreadState& thread) {
  const bool is_main = thread.slot->start_routine == nullptr && thread.tid == OwnPid();
  const auto [low, high] = is_main ? libc::MainStack() : libc::OwnStack(thread.slot->stack_size);
  thread.stack_low = low;
  thread.stack_span = high - low - sizeof(ledger::Site::trail);
}

// Exits of every kind arrive here.
void RecordThreadExit(void* /*unused*/) {
  const Recording recording;
  if (!recording) return;
  RefreshOwnName(recording);
  hooks::OnThreadExit(recording, ThisCaller());
  LogThreadEnd(recording);
  RetireSlot(recording.slot());
}

}  // namespace

void WatchThreadExits() {
  has_exit_key = pthread_key_create(&exit_key, RecordThreadExit) == 0 &&
                 exit_key < libc::kKeysWithoutAllocation;
}

void AdoptSlot(const Recording& recording, ThreadSlot& slot) {
  ThreadState& thread = recording.thread();
  // A thread that has come through a fork keeps its stack.
  thread = ThreadState{.stack_low = thread.stack_low,
                       .stack_span = thread.stack_span,
                       .busy = true,
                       .tid_before_fork = thread.tid_before_fork};
  thread.epoch = thread.resume_epoch = fork_page.epoch;
  thread.slot = &slot;
  thread.top = thread.holds = slot.inline_holds + 1;
  thread.limit = thread.holds_end = thread.holds + kInlineHolds;
  thread.seen_chains = slot.seen_chains;
  thread.chain_seed = Mix(thread.epoch, slot.shared.thread.serial);
  thread.next_stamp = FirstStamp(thread.chain_seed, slot.shared.thread.serial);
  slot.shared.thread.tid = thread.tid = OwnTid();
  if (thread.stack_span == 0) FindStackBounds(thread);
  IndexSlot(slot, pthread_self());
  Store(slot.shared.state, ledger::SlotState::kRunning);
  if (has_exit_key) pthread_setspecific(exit_key, &slot);
  hooks::OnThreadStart(recording);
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
