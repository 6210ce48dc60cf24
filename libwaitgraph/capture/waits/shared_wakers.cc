#include "libwaitgraph/capture/waits/shared_wakers.h"

#include <pthread.h>

#include <algorithm>

#include "libwaitgraph/capture/waits/signallers.h"
#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {
namespace {

// A signal waits only for woken waiters to be given a processor.
constexpr uint64_t kLongestSignalMs = 1000;

class SharedObject {
 public:
  SharedObject(CaptureBuilder& builder, const Subject& waiter)
      : builder_(builder), waiter_(waiter), id_(builder[waiter.actor].waits.front().resource) {}

  void Explain(Address word) {
    if (builder_[id_].kind == ResourceKind::kCondvarWaiters) {
      // The decoder names the condition variable of a signal, and only the word of a destruction.
      AddWaiters(RecordedWait(waiter_.thread) == nullptr && word != builder_[id_].address);
    } else if (OwnerlessWaitOf(builder_, waiter_)) {
      AddKilledSignallers();
    }
  }

 private:
  bool IsAt(ProcessId process, Address address) {
    const Address own = builder_[id_].address;
    if (!builder_.target(process).is_live())
      return Raw(address) % kPageSize == Raw(own) % kPageSize;
    return builder_.PlaceOf(process, address, true) == builder_.PlaceOf(waiter_.process, own, true);
  }

  bool WasKilled(ProcessId process) {
    const Target& target = builder_.target(process);
    return builder_.snapshot().processes[process].was_killed =
               !target.is_live() && target.ledger && !target.ledger->IsExiting();
  }

  bool WaitsOnIt(const Subject& other) {
    if (!other.thread.recorded || other.thread.recorded->waits.empty()) return false;
    const ledger::Wait& wait = other.thread.recorded->waits.back();
    return wait.object.kind == ledger::Kind::kCondvar &&
           (wait.mutex.mode & ledger::kProcessShared) != 0 &&
           IsAt(other.process, Address{wait.object.address});
  }

  void AddWaiters(bool is_signal) {
    std::vector<Hold> living;
    std::vector<Hold> dead;
    const bool is_overdue = is_signal && waiter_.thread.waited_ms >= kLongestSignalMs;
    for (const Subject& other : builder_.subjects()) {
      if (!WaitsOnIt(other)) continue;
      if (other.target.is_live()) {
        // Of a signal's waiters, only one that cannot run holds it up.
        if (!is_signal || other.thread.state != RunState::kSleeping)
          living.push_back({other.actor, HoldMode::kServes});
        continue;
      }
      WasKilled(other.process);
      dead.push_back(
          {other.actor, HoldMode::kServes, is_overdue ? Confidence::kProven : Confidence::kInferred,
           builder_.AddStack({other.process, other.thread.recorded->waits.back().site})});
    }
    if (is_signal && living.empty() && dead.empty()) {
      dead.push_back({builder_.AddGoneThread(waiter_.process, 0, Activity::kExited),
                      HoldMode::kServes, Confidence::kInferred});
    }
    if (living.empty() && dead.empty()) return;
    builder_[id_].need = Need::kAll;
    builder_[id_].holds = living.empty() ? dead : living;
  }

  void AddKilledSignallers() {
    std::vector<std::pair<ProcessId, SignalHistory>> killed;
    for (const ProcessId process : builder_.target_ids()) {
      const std::optional<Ledger>& ledger = builder_.target(process).ledger;
      if (!ledger || process == waiter_.process) continue;
      for (const Address object : ledger->SharedSignalled()) {
        const auto history = IsAt(process, object) ? ledger->SignalsOf(object) : std::nullopt;
        if (!history || history->BitCount() == 0) continue;
        if (builder_.target(process).is_live()) return;
        if (WasKilled(process)) killed.emplace_back(process, *history);
      }
    }
    if (std::ranges::any_of(builder_[id_].signallers,
                            [&](ActorId each) { return each != waiter_.actor; })) {
      return;
    }
    for (const auto& [process, history] : killed) {
      const std::optional<Signal> signal = LastSignalIn(builder_, process, history);
      if (!signal) continue;
      Resource& object = builder_[id_];
      object.need = Need::kAny;
      object.holds.push_back(
          {signal->actor, HoldMode::kServes, Confidence::kInferred, signal->stack});
      object.last_signal.reset();
    }
  }

  CaptureBuilder& builder_;
  const Subject& waiter_;
  ResourceId id_;
};

}  // namespace

std::optional<Address> SharedWordAwaitedBy(const Target& target, const ThreadState& thread) {
  const auto futex = thread.is_settled && thread.call ? AsFutexWait(*thread.call) : std::nullopt;
  if (!futex || !target.is_live() || ActivityOf(target.view(), thread) != Activity::kInput)
    return std::nullopt;
  return futex->word;
}

bool MayLieIn(Address word, Address object) {
  return (Raw(word) - Raw(object)) % kPageSize < sizeof(pthread_cond_t);
}

void AddSharedWakers(CaptureBuilder& builder) {
  for (const Subject& waiter : builder.subjects()) {
    const std::optional<Address> word = SharedWordAwaitedBy(waiter.target, waiter.thread);
    if (word && !builder[waiter.actor].waits.empty()) SharedObject(builder, waiter).Explain(*word);
  }
}

}  // namespace waitgraph
