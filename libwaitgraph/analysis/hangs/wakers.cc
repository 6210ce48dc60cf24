#include "libwaitgraph/analysis/hangs/wakers.h"

#include <algorithm>
#include <optional>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hangs/activities.h"
#include "libwaitgraph/analysis/hangs/own_signals.h"
#include "libwaitgraph/analysis/hangs/silence.h"
#include "libwaitgraph/analysis/hangs/wait_graph.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// Whether it may be doing one job whose end somebody awaits. A heartbeat, an event loop and a
// thread that only another can wake are not.
bool MayBeAtWork(const Actor& thread) {
  constexpr uint64_t kLongSleepMs = 900;
  switch (thread.activity) {
    case Activity::kBlocked:
    case Activity::kPolling:
      return false;
    case Activity::kTimer:
      return Contains(thread.system_call, "sleep") && thread.waited_ms >= kLongSleepMs;
    case Activity::kInput:
      return !IsListening(thread);
    default:
      return !IsGone(thread);
  }
}

class WakerSearch {
 public:
  WakerSearch(const Snapshot& snapshot, const WaitGraph& graph)
      : snapshot_(snapshot), graph_(graph), has_work_(snapshot.processes.size()) {
    for (const ResourceId id : snapshot.resources.ids()) {
      for (const Hold& hold : snapshot.resources[id].holds) {
        if (BedOf(hold.actor) != nullptr) holds_of_sleepers_[id].push_back(hold);
      }
    }
    for (const ActorId id : snapshot.actors.ids()) {
      const Actor& actor = snapshot.actors[id];
      if (!IsUnderstood(actor) || (actor.kind == ActorKind::kThread && MayBeAtWork(actor)))
        has_work_[Index(actor.process)] = true;
      for (const Wait& wait : actor.waits) ListBehindHolders(id, wait);
    }
  }

  std::map<ActorId, Wakers> Run() const {
    std::map<ActorId, Wakers> found;
    std::map<ResourceId, std::vector<ActorId>> own_waiters;
    for (const ActorId id : snapshot_.actors.ids()) {
      const Resource* bed = BedOf(id);
      if (bed == nullptr) continue;
      if (std::optional<Wakers> wakers = AmongBlocked(id, *bed)) {
        found[id] = *std::move(wakers);
      } else if (const OwnSignal own = JudgeOwnSignal(snapshot_, id);
                 own == OwnSignal::kShown || (own == OwnSignal::kLikely && IsOnItsOwn(id, *bed)) ||
                 own == OwnSignal::kNeedsStacks) {
        found[id] = {{id}, own != OwnSignal::kShown};
        own_waiters[snapshot_.actors[id].waits.front().resource].push_back(id);
      }
    }
    // Whoever waits for the same thing is stuck with them.
    for (const ActorId id : snapshot_.actors.ids()) {
      if (own_waiters.empty() || BedOf(id) == nullptr) continue;
      const auto others = own_waiters.find(snapshot_.actors[id].waits.front().resource);
      if (others != own_waiters.end()) found.try_emplace(id, Wakers{others->second, true});
    }
    return found;
  }

 private:
  struct Queue {
    std::vector<ActorId> blocked;  // By a lock that the thread holds.
    std::vector<ActorId> destroyers;
    bool has_callers = false;
  };

  void ListBehindHolders(ActorId waiter, const Wait& wait) {
    const Resource& awaited = snapshot_.resources[wait.resource];
    if (wait.is_relock || !graph_.Binds(snapshot_.actors[waiter], wait)) return;
    const auto holds = holds_of_sleepers_.find(wait.resource);
    if (holds == holds_of_sleepers_.end()) return;
    for (const Hold& hold : holds->second) {
      if (!Conflicts(hold, wait.is_shared) || !graph_.IsTrusted(hold)) continue;
      if (IsLock(awaited.kind)) {
        queues_[hold.actor].blocked.push_back(waiter);
      } else if (awaited.kind == ResourceKind::kCondvarWaiters) {
        queues_[hold.actor].destroyers.push_back(waiter);
      } else if (awaited.kind == ResourceKind::kExecutor) {
        queues_[hold.actor].has_callers = true;
      }
    }
  }

  const Resource* BedOf(ActorId id) const {
    const Actor& sleeper = snapshot_.actors[id];
    if (IsGone(sleeper) || sleeper.waits.empty() || !graph_.Binds(sleeper, sleeper.waits.front()))
      return nullptr;
    const Resource& bed = snapshot_.resources[sleeper.waits.front().resource];
    return bed.need == Need::kUnknown ? &bed : nullptr;
  }

  // No other thread shows any sign of being about to wake it.
  bool IsOnItsOwn(ActorId id, const Resource& bed) const {
    const Actor& sleeper = snapshot_.actors[id];
    const bool awaits_alarm =
        snapshot_.processes[sleeper.process].expects_alarm && bed.kind == ResourceKind::kSemaphore;
    return sleeper.activity == Activity::kBlocked && !has_work_[Index(sleeper.process)] &&
           !awaits_alarm && std::ranges::all_of(bed.signallers, [&](ActorId signaller) {
             return snapshot_.actors[signaller].activity == Activity::kBlocked;
           });
  }

  // A join is not enough: a server's main thread posts a first task, and then joins its worker for
  // good.
  std::optional<Wakers> AmongBlocked(ActorId id, const Resource& bed) const {
    const auto found = queues_.find(id);
    if (found == queues_.end()) return std::nullopt;
    const Queue& queue = found->second;
    // Nobody may signal a condition variable that is being destroyed.
    if (!queue.destroyers.empty()) return Wakers{queue.destroyers};
    const bool blocks_calls = queue.has_callers && IsInsideTask(snapshot_, id);
    if (queue.blocked.empty() && !blocks_calls) return std::nullopt;

    std::vector<ActorId> others = bed.signallers;
    const bool is_also_signaller = std::erase(others, id) > 0;
    const bool are_all_behind = !others.empty() && std::ranges::all_of(others, [&](ActorId other) {
      return IsBehind(snapshot_, other, id);
    });
    // A semaphore that serves as a lock, or any futex, may be with a thread that has yet to give it
    // back for the first time.
    const bool is_telling = bed.kind == ResourceKind::kCondvar ||
                            (bed.kind == ResourceKind::kSemaphore && !is_also_signaller);
    if (are_all_behind && is_telling && !queue.blocked.empty()) return Wakers{others};
    if (!IsOnItsOwn(id, bed)) return std::nullopt;
    if (are_all_behind) return Wakers{others, true};
    return queue.blocked.empty() ? std::nullopt : std::optional(Wakers{queue.blocked, true});
  }

  const Snapshot& snapshot_;
  const WaitGraph& graph_;
  std::vector<bool> has_work_;       // By ProcessId.
  std::map<ActorId, Queue> queues_;  // Behind each sleeper.
  std::map<ResourceId, std::vector<Hold>> holds_of_sleepers_;
};

}  // namespace

std::map<ActorId, Wakers> PresumeWakers(const Snapshot& snapshot, const WaitGraph& graph) {
  return WakerSearch(snapshot, graph).Run();
}

}  // namespace waitgraph
