#include "interpose/recorder/thread_state.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>

#include "interpose/annotations/hooks.h"
#include "interpose/recorder/order_log.h"
#include "interpose/recorder/process.h"
#include "interpose/recorder/queues.h"
#include "interpose/recorder/slots.h"

extern "C" void* main_stack_end asm("__libc_stack_end");

namespace waitgraph::shim {

constinit thread_local ThreadState thread_state;
ForkPage fork_page;

namespace {

// The kernel keeps at least this much free below the main stack.
constexpr uint64_t kMainStackRoom = uint64_t{64} << 20;
// Of a thread's stack size, glibc's thread descriptor and alignment take less than this.
constexpr uint64_t kDescriptorRoom = 2 * kPageSize;
constexpr uint64_t kSmallestStack = 4 * kPageSize;

pthread_key_t exit_key;
bool has_exit_key;

// Bounds within which everything above a live stack pointer is mapped. Code on a fiber or a signal
// stack falls outside them, and gets no trail.
void FindStackBounds(size_t stack_size, bool is_main) {
  const uint64_t high = is_main ? AsWord(main_stack_end) : pthread_self();
  const uint64_t size =
      is_main ? kMainStackRoom : std::max<uint64_t>(stack_size, kSmallestStack) - kDescriptorRoom;
  thread_state.stack_low = high - size;
  thread_state.stack_span = size - sizeof(ledger::Site::trail);
}

void OnThreadExit(void* /*unused*/) {
  const Recording recording;
  if (!recording) return;
  RefreshOwnName();
  CloseOpenScopes(ThisCaller());
  RetireServices();
  LogThreadEnd();
  RetireSlot(*thread_state.slot);
}

}  // namespace

bool Recording::OpenSlowly() {
  ThreadState& thread = thread_state;
  if (thread.busy) return false;
  thread.busy = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (EnsureProcessStarted() && thread.epoch != fork_page.epoch) {
    if (ThreadSlot* slot = ClaimSlot()) AdoptSlot(*slot);
  }
  thread.busy = thread.epoch == fork_page.epoch;
  return thread.busy;
}

void AdoptSlot(ThreadSlot& slot) {
  ThreadState& thread = thread_state;
  const ThreadState before_fork = thread;
  thread = ThreadState{};
  thread.busy = true;
  thread.epoch = fork_page.epoch;
  thread.slot = &slot;
  thread.top = thread.holds = slot.inline_holds + 1;
  thread.limit = thread.holds_end = thread.holds + kInlineHolds;
  thread.seen_chains = slot.seen_chains;
  const uint32_t serial = slot.shared.thread.serial;
  thread.chain_seed = Mix(thread.epoch, serial);
  // The generation, in the high half, starts far from any other thread's.
  thread.next_stamp = (thread.chain_seed & ~uint64_t{UINT32_MAX}) | (serial << 8);
  thread.tid_before_fork = before_fork.tid_before_fork;

  slot.shared.thread.tid = thread.tid = OwnTid();
  if (before_fork.stack_span != 0) {
    thread.stack_low = before_fork.stack_low;
    thread.stack_span = before_fork.stack_span;
  } else {
    FindStackBounds(slot.stack_size, slot.start_routine == nullptr && thread.tid == OwnPid());
  }
  IndexSlot(slot, pthread_self());
  Store(slot.shared.state, ledger::SlotState::kRunning);
  if (has_exit_key) pthread_setspecific(exit_key, &slot);
}

const ledger::ThreadName& RefreshOwnName() {
  Sys(SYS_prctl, PR_GET_NAME, OwnSlot().thread.name);
  return OwnSlot().thread;
}

void WatchThreadExits() {
  // Setting a key past glibc's first block of them would allocate.
  constexpr pthread_key_t kKeysInDescriptor = 32;
  has_exit_key = pthread_key_create(&exit_key, OnThreadExit) == 0 && exit_key < kKeysInDescriptor;
}

}  // namespace waitgraph::shim
