#include "libwaitgraph/monitor/idlers.h"

#include <algorithm>
#include <csignal>
#include <set>

#include "libwaitgraph/monitor/prospect.h"
#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {
namespace {

// Such as `timeout` or a test runner, which waits for its children in a loop of events.
bool ReapsOnSignal(const Target& target) {
  return target.Catches(SIGCHLD) &&
         std::ranges::none_of(target.threads, [](const ThreadState& thread) {
           return thread.call && AsChildWait(*thread.call);
         });
}

// Not if it waits for the hang to end, or for another thread.
bool CanBeFirstToAct(const Actor& thread, bool is_behind_hang) {
  return !thread.is_settled || (thread.activity != Activity::kBlocked && !is_behind_hang);
}

// The oldest way to bound a read or a flock, which needs no handler if a parent reaps the process.
bool IsBoundedByAlarm(const Capture& tree, ActorId id) {
  const Actor& waiter = tree.snapshot.actors[id];
  const Target* process = tree.targets[Index(waiter.process)].get();
  return waiter.activity == Activity::kInput && process != nullptr && HasTimerToCome(*process) &&
         std::ranges::none_of(waiter.waits, [&](const Wait& wait) {
           return HasTrait<kind_traits::kInMemory>(tree.snapshot.resources[wait.resource].kind);
         });
}

}  // namespace

bool MayIdleUntilKilled(const Capture& tree, const Finding& hang) {
  if (hang.confidence != Confidence::kProven) return false;
  if (std::ranges::all_of(hang.culprits, [&](ActorId id) { return IsBoundedByAlarm(tree, id); }))
    return true;
  const Snapshot& snapshot = tree.snapshot;
  std::set<ProcessId> idlers;
  for (const ActorId id : hang.culprits) {
    idlers.insert(snapshot.actors[id].process);
    for (const Wait& wait : snapshot.actors[id].waits) {
      const ResourceKind kind = snapshot.resources[wait.resource].kind;
      // Nobody idles on a lock, or on a full pipe.
      if (kind != ResourceKind::kPipeData && kind != ResourceKind::kSocketData &&
          kind != ResourceKind::kProcessExit) {
        return false;
      }
    }
  }
  std::set<ActorId> behind;
  for (const Fact& wait : hang.blocked) behind.insert(wait.actor);
  return std::ranges::any_of(snapshot.actors.ids(), [&](ActorId id) {
    const Actor& actor = snapshot.actors[id];
    const Target* relative = tree.targets[Index(actor.process)].get();
    if (actor.kind != ActorKind::kThread || IsGone(actor) || relative == nullptr ||
        idlers.contains(actor.process)) {
      return false;
    }
    // Processes that wait for each other are more likely stuck than idle. It takes more to excuse
    // them than a runner that waits in turn, or a handler that could pass SIGTERM on.
    const bool is_alone = idlers.size() == 1;
    if (!is_alone && ReapsOnSignal(*relative)) return false;
    return CanBeFirstToAct(actor, behind.contains(id)) || HasTimerToCome(*relative) ||
           (is_alone && relative->Catches(SIGTERM));
  });
}

}  // namespace waitgraph
