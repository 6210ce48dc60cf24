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

Waiters::Waiters(const Capture& capture, const Finding& hang) {
  for (const ActorId id : WitnessesOf(capture.snapshot, hang)) {
    const Actor& actor = capture.snapshot.actors[id];
    if (actor.kind == ActorKind::kSession) continue;
    const Target& target = *capture.targets[Index(actor.process)];
    const auto thread = std::ranges::find(target.threads, actor.tid, &ThreadState::tid);
    const bool is_recorded = actor.kind == ActorKind::kThread && thread->recorded;
    waiters_.push_back({target.pid, actor.kind, actor.tid,
                        is_recorded ? thread->recorded->name.serial : 0, actor.wait_token});
  }
}

std::vector<pid_t> Waiters::Pids() const {
  std::vector<pid_t> pids;
  pids.reserve(waiters_.size());
  for (const Waiter& waiter : waiters_) pids.push_back(waiter.pid);
  return pids;
}

bool Waiters::HaveNotMoved(const Snapshot& snapshot) const {
  return !waiters_.empty() && std::ranges::all_of(waiters_, [&](const Waiter& waiter) {
    return std::ranges::any_of(snapshot.actors.rows, [&](const Actor& actor) {
      return actor.tid == waiter.tid && actor.wait_token == waiter.token;
    });
  });
}

bool Waiters::AreStillRecorded(const ProcessTree& tree) const {
  return std::ranges::all_of(waiters_, [&](const Waiter& waiter) {
    const WatchedProcess* process = tree.Find(waiter.pid);
    return process != nullptr &&
           (waiter.kind != ActorKind::kThread || process->IsInWait(waiter.serial, waiter.token));
  });
}

}  // namespace waitgraph
