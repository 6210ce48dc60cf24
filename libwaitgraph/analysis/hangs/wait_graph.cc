#include "libwaitgraph/analysis/hangs/wait_graph.h"

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hangs/holders.h"

namespace waitgraph {

WaitGraph::WaitGraph(const Snapshot& snapshot, Confidence trusted)
    : snapshot_(snapshot), trusted_(trusted) {
  graph_.nodes.resize(snapshot.actors.size() + 2 * snapshot.resources.size());
  for (const ActorId id : snapshot.actors.ids()) {
    const Actor& actor = snapshot.actors[id];
    if (IsGone(actor)) continue;
    for (const Wait& wait : actor.waits) {
      if (Binds(actor, wait)) graph_.nodes[NodeOf(id)].successors.push_back(NodeOf(wait));
    }
  }
  for (const ResourceId id : snapshot.resources.ids()) {
    AddResource(id, false);
    AddResource(id, true);
  }
  if (trusted == Confidence::kInferred) InferWakers();
}

uint32_t WaitGraph::NodeOf(const Wait& wait) const {
  return static_cast<uint32_t>(snapshot_.actors.size() + 2 * Index(wait.resource) +
                               (wait.is_shared ? 1 : 0));
}

std::optional<ActorId> WaitGraph::ActorAt(uint32_t node) const {
  return node < snapshot_.actors.size() ? std::optional(ActorId{node}) : std::nullopt;
}

std::optional<ResourceId> WaitGraph::ResourceAt(uint32_t node) const {
  if (node < snapshot_.actors.size()) return std::nullopt;
  const size_t index = (node - snapshot_.actors.size()) / 2;
  if (index >= snapshot_.resources.size()) return std::nullopt;
  return static_cast<ResourceId>(index);
}

bool WaitGraph::Binds(const Actor& actor, const Wait& wait) const {
  if (!actor.is_settled || wait.patience == Patience::kTimed) return false;
  if (!IsUnderstood(actor) || !IsUnderstood(wait) ||
      !IsUnderstood(snapshot_.resources[wait.resource]))
    return false;
  return trusted_ == Confidence::kInferred ||
         (wait.patience == Patience::kForever && wait.confidence == Confidence::kProven);
}

const Wakers* WaitGraph::PresumedWakers(ActorId actor) const {
  const auto found = presumed_wakers_.find(actor);
  return found != presumed_wakers_.end() ? &found->second : nullptr;
}

bool WaitGraph::IsTrusted(const Hold& hold) const {
  return IsUnderstood(hold) && IsUnderstood(snapshot_.actors[hold.actor]) &&
         (trusted_ == Confidence::kInferred || hold.confidence == Confidence::kProven);
}

void WaitGraph::AddResource(ResourceId id, bool for_readers) {
  const Resource& resource = snapshot_.resources[id];
  if (resource.need == Need::kUnknown || !IsUnderstood(resource)) return;
  const bool needs_any = resource.need == Need::kAny;
  NeedGraph::Node node{.needs_any = needs_any};
  bool has_gone_holder = false;
  for (const Hold& hold : resource.holds) {
    if (!Conflicts(hold, for_readers)) continue;
    if (!IsTrusted(hold)) {
      if (needs_any) return;
    } else if (IsGone(snapshot_.actors[hold.actor]) ||
               (trusted_ == Confidence::kInferred && IsLeftBehind(hold))) {
      has_gone_holder = true;
    } else {
      node.successors.push_back(NodeOf(hold.actor));
    }
  }
  // Needing any one of nothing is how the graph says "never".
  if (has_gone_holder && (IsLock(resource.kind) || resource.kind == ResourceKind::kCondvarWaiters))
    node = {.needs_any = true};
  if (!has_gone_holder && node.successors.empty()) return;
  graph_.nodes[NodeOf(Wait{.resource = id, .is_shared = for_readers})] = std::move(node);
}

void WaitGraph::InferWakers() {
  presumed_wakers_ = PresumeWakers(snapshot_, *this);
  for (const auto& [sleeper, wakers] : presumed_wakers_) {
    graph_.nodes[NodeOf(sleeper)].successors.push_back(static_cast<uint32_t>(graph_.nodes.size()));
    NeedGraph::Node& any_waker = graph_.nodes.emplace_back(NeedGraph::Node{.needs_any = true});
    for (const ActorId waker : wakers.any_of) any_waker.successors.push_back(NodeOf(waker));
  }
}

std::vector<bool> FindFrozenProcesses(const Snapshot& snapshot) {
  std::vector<bool> has_thread(snapshot.processes.size());
  std::vector<bool> can_run(snapshot.processes.size());
  for (const Actor& actor : snapshot.actors.rows) {
    if (!IsUnderstood(actor)) can_run[Index(actor.process)] = true;
    if (actor.kind != ActorKind::kThread || IsGone(actor)) continue;
    has_thread[Index(actor.process)] = true;
    // A signal handler may post a semaphore.
    const bool awaits_alarm =
        snapshot.processes[actor.process].expects_alarm && !actor.waits.empty() &&
        snapshot.resources[actor.waits.front().resource].kind == ResourceKind::kSemaphore;
    if ((actor.activity != Activity::kBlocked && !SpinsOnLock(actor)) || !actor.is_settled ||
        awaits_alarm) {
      can_run[Index(actor.process)] = true;
    }
  }
  for (size_t i = 0; i < has_thread.size(); ++i) has_thread[i] = has_thread[i] && !can_run[i];
  return has_thread;
}

}  // namespace waitgraph
