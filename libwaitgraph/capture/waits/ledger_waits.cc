#include "libwaitgraph/capture/waits/ledger_waits.h"

#include <algorithm>

#include "libwaitgraph/capture/waits/teardown_waits.h"
#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {
namespace {

using ledger::Kind;

Patience PatienceOf(const ledger::Wait& wait) {
  if ((wait.object.mode & ledger::kGivesUp) == 0) return Patience::kForever;
  return wait.retries > 0 ? Patience::kRetried : Patience::kTimed;
}

class WaitDecoder {
 public:
  WaitDecoder(CaptureBuilder& builder, LockTable& locks, ExecutorTable& executors,
              const Subject& waiter, bool is_thorough)
      : builder_(builder),
        locks_(locks),
        executors_(executors),
        waiter_(waiter),
        is_thorough_(is_thorough) {}

  bool Decode(const ledger::Wait& innermost) {
    const std::vector<ledger::Wait>& nest = waiter_.thread.recorded->waits;
    // A scope says what a bare wait directly inside it is for.
    const ledger::Wait* meaning = &innermost;
    for (auto outer = nest.rbegin() + 1; outer != nest.rend() && IsBareWait(meaning->object.kind);
         ++outer) {
      if (outer->is_scope == 0 || outer->object.kind == Kind::kNone) break;
      meaning = &*outer;
    }
    const bool is_open_scope = innermost.is_scope != 0;
    if (is_open_scope && WaitsForSomethingElse(innermost)) return false;

    Wait wait{.is_shared = (meaning->object.mode & ledger::kShared) != 0,
              .patience = PatienceOf(*meaning)};
    // A lock's own code may sleep in timed steps, but a caller's timeout is a real one.
    if (!HasOwner(meaning->object.kind)) {
      wait.patience = std::max(wait.patience, PatienceOf(innermost));
      if (is_open_scope) wait.patience = std::max(wait.patience, PatienceOfOpenScope());
    }
    const std::optional<ResourceId> resource = ResourceFor(*meaning, wait);
    if (!resource) return false;
    wait.resource = *resource;
    builder_[waiter_.actor].waits.push_back(wait);
    if (innermost.object.kind == Kind::kCondvar) AddRelock(innermost.mutex);
    if (meaning != &innermost && meaning->object.kind == Kind::kCondvar) AddRelock(meaning->mutex);
    return true;
  }

 private:
  // Inside a declared call, the thread may still block on one of glibc's own locks.
  bool WaitsForSomethingElse(const ledger::Wait& scope) const {
    return !HasOwner(scope.object.kind) && waiter_.thread.call && AsFutexWait(*waiter_.thread.call);
  }

  // The thread waits by means that the shim does not see, perhaps polling up to a deadline.
  Patience PatienceOfOpenScope() const {
    return builder_[waiter_.actor].activity == Activity::kInput ? Patience::kForever
                                                                : Patience::kRetried;
  }

  std::optional<ResourceId> ResourceFor(const ledger::Wait& recorded, Wait& wait) {
    const ledger::Object& object = recorded.object;
    const std::optional<ResourceKind> kind = KindFromLedger(object.kind);
    if (!kind) {
      if (object.kind != Kind::kNone)
        builder_.NoteBlindSpot(BlindSpotKind::kUnknownRecords, waiter_.process);
      return std::nullopt;
    }
    if (HasOwner(object.kind)) return Lock(object, wait);
    if (*kind == ResourceKind::kExecutor) return executors_.Find(object);
    if (*kind == ResourceKind::kDrain || *kind == ResourceKind::kStep) {
      return AddTeardownWait(builder_, executors_, waiter_, object);
    }
    if (*kind == ResourceKind::kThreadExit) {
      const auto thread =
          builder_.ThreadWithSerial(waiter_.process, static_cast<uint32_t>(object.address));
      return thread ? std::optional(builder_.ExitOf(*thread)) : std::nullopt;
    }
    if (*kind == ResourceKind::kCondvarWaiters) return CondvarWaiters(Address{object.address});
    std::optional<ResourceId> callee = InferCallee(recorded);
    if (callee && is_thorough_ && !executors_.call_code().MayBeCall(waiter_, recorded)) callee = {};
    if (callee) wait.confidence = Confidence::kInferred;
    return callee ? *callee
                  : builder_.ResourceAt(waiter_.process, *kind, Address{object.address}).id;
  }

  std::optional<ResourceId> InferCallee(const ledger::Wait& recorded) {
    const auto& targets = recorded.targets;
    if (std::ranges::find(targets, Kind::kDispatchQueue, &ledger::Object::kind) !=
        std::end(targets)) {
      if (targets[1].kind != Kind::kNone) return std::nullopt;
      return locks_.Awaited(waiter_, targets[0]);
    }
    if (targets[0].kind != Kind::kNone) return executors_.AnyOf(targets);
    // A post to a busy strand touches only the strand's own mutex.
    const bool may_follow_post =
        recorded.object.kind != Kind::kCondvar && recorded.mutex.kind == Kind::kMutex;
    return may_follow_post && waiter_.thread.is_settled
               ? executors_.StrandWith(Address{recorded.mutex.address})
               : std::nullopt;
  }

  ResourceId Lock(const ledger::Object& lock, const Wait& wait) {
    const ResourceId id = locks_.Awaited(waiter_, lock);
    if ((lock.mode & ledger::kPrefersWriters) != 0 && !wait.is_shared) {
      builder_[id].holds.push_back({waiter_.actor, HoldMode::kQueued});
    }
    return id;
  }

  ResourceId CondvarWaiters(Address condvar) {
    const auto [id, is_new] =
        builder_.ResourceAt(waiter_.process, ResourceKind::kCondvarWaiters, condvar);
    if (!is_new) return id;
    builder_[id].need = Need::kAll;
    for (const Subject& other : builder_.subjects()) {
      const ledger::Wait* wait =
          other.process == waiter_.process ? RecordedWait(other.thread) : nullptr;
      if (wait != nullptr && wait->object.kind == Kind::kCondvar &&
          wait->object.address == Raw(condvar)) {
        builder_[id].holds.push_back({other.actor, HoldMode::kServes});
      }
    }
    return id;
  }

  // Woken or timed out, a waiter goes on only with its mutex.
  void AddRelock(const ledger::Object& mutex) {
    if (!HasOwner(mutex.kind)) return;
    const ResourceId id = locks_.Awaited(waiter_, mutex);
    // It is still its own just before and after the wait, and if it is held recursively.
    const std::vector<Hold>& holds = builder_[id].holds;
    if (holds.empty() || std::ranges::find(holds, waiter_.actor, &Hold::actor) != holds.end())
      return;
    builder_[waiter_.actor].waits.push_back(
        {.resource = id, .is_shared = (mutex.mode & ledger::kShared) != 0, .is_relock = true});
  }

  CaptureBuilder& builder_;
  LockTable& locks_;
  ExecutorTable& executors_;
  const Subject& waiter_;
  bool is_thorough_;
};

}  // namespace

bool AddRecordedWait(CaptureBuilder& builder, LockTable& locks, ExecutorTable& executors,
                     const Subject& waiter, bool is_thorough) {
  const ledger::Wait* wait = RecordedWait(waiter.thread);
  return wait != nullptr &&
         WaitDecoder(builder, locks, executors, waiter, is_thorough).Decode(*wait);
}

}  // namespace waitgraph
