#include "libwaitgraph/capture/thread_state.h"

#include <absl/hash/hash.h>

#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {
namespace {

Activity FutexActivity(const ProcessView& process, const FutexWait& futex, bool is_stopped) {
  if (futex.has_timeout) return Activity::kTimer;
  // In a core or a stopped thread, only the word shows that it was just being woken.
  if ((process.machine() == nullptr || is_stopped) && !futex.inherits_priority &&
      process.memory() != nullptr &&
      process.memory()->Read<uint32_t>(futex.word).value_or(futex.expected) != futex.expected) {
    return is_stopped ? Activity::kStopped : Activity::kRunning;
  }
  // Another process can wake a futex in shared memory.
  const Mapping* mapping = futex.is_private ? nullptr : process.MappingAt(futex.word);
  return mapping != nullptr && mapping->is_shared ? Activity::kInput : Activity::kBlocked;
}

}  // namespace

bool IsHaltedInUserCode(const ThreadFacts& thread) {
  return !thread.call && (thread.state == RunState::kStopped ||
                          (thread.registers && thread.state != RunState::kRunning));
}

const ledger::Wait* RecordedWait(const ThreadState& thread) {
  if (!thread.recorded || thread.recorded->waits.empty() || thread.state == RunState::kExited) {
    return nullptr;
  }
  const ledger::Wait& wait = thread.recorded->waits.back();
  const ledger::Kind kind = wait.object.kind;
  // Its wait is recorded only once a try has failed, and never sleeps.
  if (kind == ledger::Kind::kSpinlock)
    return thread.call && thread.state == RunState::kSleeping ? nullptr : &wait;
  if (IsHaltedInUserCode(thread)) return nullptr;
  const bool may_spin = kind == ledger::Kind::kCustomLock || kind == ledger::Kind::kExecutor ||
                        kind == ledger::Kind::kTrackedObject || kind == ledger::Kind::kStep;
  if (may_spin || wait.retries > 0) return &wait;
  // The thread is about to leave the wait, has left it by longjmp, or is in a signal handler.
  const bool is_elsewhere =
      thread.state == RunState::kRunning || (thread.call && !MayBeFutexWait(*thread.call));
  return is_elsewhere ? nullptr : &wait;
}

uint64_t WaitToken(const ThreadState& thread) {
  if (const ledger::Wait* wait = RecordedWait(thread)) return wait->token;
  if (!thread.call || !thread.registers) return 0;
  // A stop turns some calls into restart_syscall, so the number is left out.
  return absl::HashOf(thread.call->arguments[0], thread.registers->pc, thread.registers->sp()) |
         uint64_t{1} << 63;
}

Activity ActivityOf(const ProcessView& process, const ThreadState& thread) {
  if (thread.state == RunState::kExited) {
    const bool is_lost =
        thread.recorded && thread.recorded->state == ledger::SlotState::kLostInFork;
    return is_lost ? Activity::kLostInFork : Activity::kExited;
  }
  if (thread.state == RunState::kUninterruptible) return Activity::kUninterruptible;
  if (thread.state == RunState::kRunning) return Activity::kRunning;
  if (thread.has_woken && !thread.is_settled) return Activity::kPolling;
  if (thread.call) {
    if (const auto futex = AsFutexWait(*thread.call))
      return FutexActivity(process, *futex, thread.state == RunState::kStopped);
    if (thread.state == RunState::kStopped) return Activity::kStopped;
    return MayTimeOut(*thread.call) ? Activity::kTimer : Activity::kInput;
  }
  if (const ledger::Wait* wait = RecordedWait(thread); wait != nullptr && wait->is_scope == 0) {
    return (wait->object.mode & ledger::kGivesUp) != 0 ? Activity::kTimer : Activity::kBlocked;
  }
  return thread.state == RunState::kStopped ? Activity::kStopped : Activity::kUnknown;
}

Registers RegistersAt(const ledger::Site& site) {
  // Inside the call, not after it.
  return Registers::At(Address{site.pc - 1}, Address{site.sp()}, site.fp);
}

}  // namespace waitgraph
