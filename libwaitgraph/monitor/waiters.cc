#include "libwaitgraph/monitor/waiters.h"

#include <algorithm>

namespace waitgraph {
namespace {

// A step has no wait of its own in the ledger, so the threads that wait for it show if it still
// stands.
std::vector<ActorId> WitnessesOf(const Snapshot& snapshot, const Finding& hang) {
  std::vector<ActorId> actors = hang.culprits;
  const Actor& first = snapshot.actors[actors.front()];
  for (const Fact& wait : hang.blocked) {
    if (first.kind == ActorKind::kStep && snapshot.actors[wait.actor].process == first.process)
      actors.push_back(wait.actor);
  }
  return actors;
}

}  // namespace

Waiters::Waiters(const Capture& capture, const Finding& hang)
    : is_proven_(hang.confidence == Confidence::kProven) {
  for (const ActorId id : WitnessesOf(capture.snapshot, hang)) {
    const Actor& actor = capture.snapshot.actors[id];
    if (actor.kind == ActorKind::kSession) continue;
    const Target& target = *capture.targets[Index(actor.process)];
    const auto thread = std::ranges::find(target.threads, actor.tid, &ThreadState::tid);
    const bool is_recorded = actor.kind == ActorKind::kThread && thread->recorded;
    waiters_.push_back({target.pid, actor.kind, actor.tid,
                        is_recorded ? thread->recorded->slot : Address{},
                        is_recorded ? thread->recorded->name.serial : 0, actor.wait_token,
                        is_recorded ? thread->recorded->holds.size() : 0,
                        target.ledger ? target.ledger->HandedOverLocks().size() : 0,
                        actor.kind == ActorKind::kThread && RecordedWait(*thread) == nullptr});
  }
}

std::vector<pid_t> Waiters::Pids() const {
  std::vector<pid_t> pids;
  pids.reserve(waiters_.size());
  for (const Waiter& waiter : waiters_) pids.push_back(waiter.pid);
  return pids;
}

Waiters::Whereabouts Waiters::Find(const Capture& capture, const ProcessTree& tree,
                                   const Waiter& waiter) {
  for (const Actor& actor : capture.snapshot.actors.rows) {
    if (actor.kind != waiter.kind || actor.tid != waiter.tid ||
        capture.snapshot.processes[actor.process].pid != waiter.pid) {
      continue;
    }
    if (actor.wait_token == waiter.token) {
      const bool is_asleep = actor.is_settled && actor.activity != Activity::kStopped;
      return is_asleep ? Whereabouts::kAsleep : Whereabouts::kRoused;
    }
    if (actor.wait_token != 0) return Whereabouts::kMoved;
  }
  // It runs, is stopped or is being killed, so only the ledger can tell.
  const WatchedProcess* process = tree.Find(waiter.pid);
  return waiter.kind == ActorKind::kThread && process != nullptr &&
                 IsStillRecorded(*process, waiter)
             ? Whereabouts::kRoused
             : Whereabouts::kMoved;
}

Waiters::Whereabouts Waiters::Find(const Capture& capture, const ProcessTree& tree) const {
  Whereabouts all = waiters_.empty() ? Whereabouts::kMoved : Whereabouts::kAsleep;
  for (const Waiter& waiter : waiters_) all = std::min(all, Find(capture, tree, waiter));
  return all;
}

// A longjmp leaves the wait in the ledger, and the process may exit before a hand-over has woken
// its waiter. So the locks must be as they were too.
bool Waiters::IsStillRecorded(const WatchedProcess& process, const Waiter& waiter) {
  if (process.ledger().HandedOverLocks().size() != waiter.hand_over_count) return false;
  if (waiter.kind != ActorKind::kThread) return true;
  const std::optional<LedgerThread> thread = process.ledger().ReadThread(waiter.slot);
  if (thread && thread->name.serial == waiter.serial) {
    if (thread->holds.size() != waiter.hold_count) return false;
    if (!thread->waits.empty() && thread->waits.back().token == waiter.token) return true;
  }
  return std::ranges::any_of(process.ledger().Claims(), [&](const LedgerClaim& each) {
    return each.claim.role == ledger::Role::kWaits && each.claim.token == waiter.token;
  });
}

bool Waiters::AreStillRecorded(const ProcessTree& tree) const {
  // In a proven cycle, no thread can go on before the next does, so the recorded speak for all.
  const bool has_witness = is_proven_ && !std::ranges::all_of(waiters_, &Waiter::is_unrecorded);
  return std::ranges::all_of(waiters_, [&](const Waiter& waiter) {
    if (waiter.is_unrecorded && has_witness) return true;
    const WatchedProcess* process = tree.Find(waiter.pid);
    return process != nullptr && IsStillRecorded(*process, waiter);
  });
}

}  // namespace waitgraph
