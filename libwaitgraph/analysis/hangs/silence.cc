#include "libwaitgraph/analysis/hangs/silence.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/analysis/facts.h"

namespace waitgraph {

// A signal that found nobody is everyday work for a queue: the worker sees the task without it.
bool HasMissedSignal(const Snapshot& snapshot, ActorId waiter, const Wait& wait) {
  const Resource& awaited = snapshot.resources[wait.resource];
  const std::optional<Signal>& signal = awaited.last_signal;
  if (awaited.kind != ResourceKind::kCondvar || wait.patience != Patience::kForever || !signal ||
      signal->had_waiters || signal->actor == waiter) {
    return false;
  }
  const Actor& actor = snapshot.actors[waiter];
  const bool is_overdue = actor.tid == snapshot.processes[actor.process].pid ||
                          IsBehind(snapshot, signal->actor, waiter);
  return wait.is_unconditional || (signal->is_unguarded && is_overdue);
}

bool IsBehind(const Snapshot& snapshot, ActorId actor, ActorId waiter) {
  std::set<ActorId> seen{actor};
  for (std::vector<ActorId> pending{actor}; !pending.empty();) {
    const Actor& next = snapshot.actors[pending.back()];
    pending.pop_back();
    for (const Wait& wait : next.waits) {
      const Resource& awaited = snapshot.resources[wait.resource];
      const bool needs_each =
          awaited.need == Need::kAll || (awaited.need == Need::kAny && awaited.holds.size() == 1);
      if (!next.is_settled || wait.patience == Patience::kTimed || !needs_each) continue;
      for (const Hold& hold : awaited.holds) {
        if (!Conflicts(hold, wait.is_shared)) continue;
        if (hold.actor == waiter) return true;
        if (seen.insert(hold.actor).second) pending.push_back(hold.actor);
      }
    }
  }
  return false;
}

std::optional<Silence> WhyUnwoken(const Snapshot& snapshot, ActorId waiter) {
  const std::vector<Wait>& waits = snapshot.actors[waiter].waits;
  if (waits.empty()) return std::nullopt;
  if (HasMissedSignal(snapshot, waiter, waits.front())) return Silence::kEarlySignal;
  const Resource& awaited = snapshot.resources[waits.front().resource];
  if (!awaited.knows_signallers || !awaited.holds.empty()) return std::nullopt;
  if (awaited.signallers.empty())
    return awaited.last_signal ? Silence::kSignallersExited : Silence::kNeverSignalled;
  if (awaited.signallers == std::vector{waiter}) return Silence::kOwnSignalsOnly;
  const bool are_behind = std::ranges::all_of(awaited.signallers, [&](ActorId signaller) {
    return signaller == waiter || IsBehind(snapshot, signaller, waiter);
  });
  return are_behind ? std::optional(Silence::kSignallersBehind) : std::nullopt;
}

}  // namespace waitgraph
