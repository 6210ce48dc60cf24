#include "libwaitgraph/capture/waits/signallers.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {
namespace {

// With more, somebody can always go on, and each waiter would list them all.
constexpr size_t kMaxSignallers = 64;

Signal SignalOf(CaptureBuilder& builder, ProcessId process, const ledger::Wake& wake) {
  return {builder.RecordedThread(process, wake.thread), builder.AddStack({process, wake.site}),
          wake.had_waiters != 0};
}

// Nothing tells when a futex is gone, and each future is at the address of some earlier one.
bool HasOwnHistory(const Subject& waiter, const ledger::Wait& wait, const Resource& awaited) {
  constexpr uint32_t kAwaitedFutureWord = 1U << 31;
  if (wait.is_scope != 0) return false;
  if (wait.object.kind == ledger::Kind::kCondvar) return true;
  if (Raw(awaited.address) != wait.object.address) return false;
  const auto futex = waiter.thread.call ? AsFutexWait(*waiter.thread.call) : std::nullopt;
  return wait.object.kind == ledger::Kind::kSemaphore ||
         (wait.object.kind == ledger::Kind::kFutex && futex &&
          futex->expected != kAwaitedFutureWord);
}

void NoteWhereItIdles(const LedgerThread& thread, const ledger::Wait& recorded, Address awaited,
                      Wait& wait) {
  const ledger::OutermostWait& outermost = thread.outermost_wait;
  if (outermost.address == recorded.object.address) {
    wait.idles_on = awaited;
  } else if (recorded.site.sp() < outermost.sp) {
    wait.idles_on = Address{outermost.address};
    wait.is_on_own_queue =
        recorded.object.kind == ledger::Kind::kCondvar && recorded.mutex.address == outermost.mutex;
  }
}

std::vector<ActorId> LivingThreadsIn(const CaptureBuilder& builder, ProcessId process,
                                     const SignalHistory& history) {
  std::vector<ActorId> threads;
  if (history.BitCount() == 0) return threads;
  for (const Subject& each : builder.subjects()) {
    if (each.process == process && each.thread.state != RunState::kExited && each.thread.recorded &&
        history.MayInclude(each.thread.recorded->name.serial)) {
      threads.push_back(each.actor);
    }
  }
  return threads;
}

// An earlier shim kept only the last signal.
void AddLastWake(CaptureBuilder& builder, const Subject& waiter, ResourceId id) {
  const std::optional<ledger::Wake> wake = waiter.target.ledger->LastWakeOf(builder[id].address);
  if (!wake || builder[id].kind != ResourceKind::kCondvar) return;
  const Signal signal = SignalOf(builder, waiter.process, *wake);
  builder[id].last_signal = signal;
  if (!IsGone(builder[signal.actor])) builder[id].signallers = {signal.actor};
}

void AddHistory(CaptureBuilder& builder, const Subject& waiter, const ledger::Wait& wait,
                ResourceId id) {
  const Ledger& ledger = *waiter.target.ledger;
  const std::optional<SignalHistory> history = ledger.SignalsOf(Address{wait.object.address});
  if (!history) return AddLastWake(builder, waiter, id);
  std::optional<Signal> signal = LastSignalIn(builder, waiter.process, *history);
  if (signal && history->record && wait.object.kind == ledger::Kind::kCondvar) {
    signal->is_unguarded = std::ranges::none_of(history->record->last_locks, [&](uint64_t lock) {
      return lock == wait.mutex.address || lock == UINT64_MAX;
    });
  }
  std::vector<ActorId> signallers = LivingThreadsIn(builder, waiter.process, *history);
  const bool is_shared = builder[waiter.actor].activity == Activity::kInput ||
                         (wait.mutex.mode & ledger::kProcessShared) != 0;
  if (signal && is_shared) signal->is_sole = signal->is_only = false;
  // A futex is woken only while it has a sleeper, and a forked child has forgotten its parent's
  // signals.
  const bool may_deny = history->BitCount() == 0 && wait.object.kind != ledger::Kind::kFutex &&
                        !waiter.target.forked_without_exec;
  Resource& awaited = builder[id];
  awaited.last_signal = signal;
  if (signallers.size() > kMaxSignallers) return;
  awaited.knows_signallers = !is_shared && (signal || may_deny || !signallers.empty());
  awaited.signallers = std::move(signallers);
}

}  // namespace

std::optional<ResourceId> OwnerlessWaitOf(CaptureBuilder& builder, const Subject& waiter) {
  const std::vector<Wait>& waits = builder[waiter.actor].waits;
  if (waits.empty()) return std::nullopt;
  const Resource& awaited = builder[waits.front().resource];
  if (awaited.need != Need::kUnknown || !awaited.holds.empty() || IsLock(awaited.kind))
    return std::nullopt;
  return waits.front().resource;
}

std::optional<Signal> LastSignalIn(CaptureBuilder& builder, ProcessId process,
                                   const SignalHistory& history) {
  if (!history.record) return std::nullopt;
  Signal signal = SignalOf(builder, process, history.record->last);
  signal.is_sole = history.is_exact && history.BitCount() == 1;
  signal.is_only = signal.is_sole && history.record->is_repeated == 0;
  return signal;
}

void AddSignallers(CaptureBuilder& builder) {
  std::set<ResourceId> done;
  for (const Subject& waiter : builder.subjects()) {
    const ledger::Wait* wait = RecordedWait(waiter.thread);
    const std::optional<ResourceId> id = OwnerlessWaitOf(builder, waiter);
    if (wait == nullptr || !id || !HasOwnHistory(waiter, *wait, builder[*id])) continue;
    NoteWhereItIdles(*waiter.thread.recorded, *wait, builder[*id].address,
                     builder[waiter.actor].waits.front());
    if (done.insert(*id).second && !builder[*id].last_signal)
      AddHistory(builder, waiter, *wait, *id);
  }
}

}  // namespace waitgraph
