#include "libwaitgraph/analysis/hangs/causes.h"

#include <algorithm>
#include <tuple>

#include "libwaitgraph/analysis/hangs/activities.h"
#include "libwaitgraph/analysis/hangs/silence.h"

namespace waitgraph {
namespace {

CauseKind CauseKindOf(Silence silence) {
  switch (silence) {
    case Silence::kEarlySignal:
      return CauseKind::kEarlySignal;
    case Silence::kSignallersBehind:
      return CauseKind::kSignallersBehind;
    case Silence::kOwnSignalsOnly:
      return CauseKind::kOwnSignalsOnly;
    case Silence::kSignallersExited:
      return CauseKind::kSignallersExited;
    case Silence::kNeverSignalled:
      break;
  }
  return CauseKind::kNeverSignalled;
}

// Its main thread speaks for a process. Null if that was not looked at.
std::optional<ActorId> SpeakerFor(const Snapshot& snapshot, ActorId id) {
  const Actor& actor = snapshot.actors[id];
  if (actor.kind != ActorKind::kProcess) return IsGone(actor) ? std::nullopt : std::optional(id);
  if (actor.waits.empty()) return std::nullopt;
  const std::vector<Hold>& threads = snapshot.resources[actor.waits.front().resource].holds;
  if (threads.empty()) return std::nullopt;
  const auto main = std::ranges::find_if(threads, [&](const Hold& thread) {
    return IsMainThread(snapshot, snapshot.actors[thread.actor]);
  });
  return (main != threads.end() ? *main : threads.front()).actor;
}

// Its workers would have run a task that was queued, so they are not why a caller still waits.
bool IsIdleExecutor(const Snapshot& snapshot, const Resource& resource) {
  return resource.kind == ResourceKind::kExecutor && !resource.holds.empty() &&
         std::ranges::all_of(resource.holds, [&](const Hold& hold) {
           const Actor& worker = snapshot.actors[hold.actor];
           if (!worker.is_settled || worker.waits.size() != 1) return false;
           const Wait& wait = worker.waits.front();
           return wait.idles_on == snapshot.resources[wait.resource].address &&
                  wait.patience == Patience::kForever &&
                  !HasMissedSignal(snapshot, hold.actor, wait);
         });
}

bool CanBeACause(const Actor& actor) { return actor.kind != ActorKind::kProcess && !IsGone(actor); }

// For one thing, and with no timeout.
bool WaitsForOneThing(const Actor& actor) {
  return actor.activity == Activity::kBlocked || actor.activity == Activity::kStopped ||
         actor.activity == Activity::kUninterruptible || actor.kind != ActorKind::kThread ||
         (actor.activity == Activity::kInput && !IsListening(actor));
}

}  // namespace

CauseRanking::CauseRanking(const Snapshot& snapshot)
    : snapshot_(snapshot),
      awaited_(snapshot.actors.size()),
      provided_(snapshot.actors.size()),
      waiters_(snapshot.resources.size()),
      providers_(snapshot.resources.size()),
      followers_(snapshot.actors.size()) {
  for (const ResourceId id : snapshot.resources.ids()) {
    if (IsIdleExecutor(snapshot, snapshot.resources[id])) continue;
    for (const Hold& hold : snapshot.resources[id].holds) {
      const Actor& holder = snapshot.actors[hold.actor];
      // Any thread may write to its own process's pipe.
      if (holder.kind == ActorKind::kProcess && holder.process == snapshot.resources[id].process)
        continue;
      if (const std::optional<ActorId> provider = SpeakerFor(snapshot, hold.actor)) {
        providers_[Index(id)].push_back(*provider);
        provided_[Index(*provider)].push_back(id);
      }
    }
  }
  for (const ActorId id : snapshot.actors.ids()) {
    if (!CanBeACause(snapshot.actors[id])) continue;
    AddWaits(id);
    if (IsMainThread(snapshot, snapshot.actors[id])) main_threads_.push_back(id);
  }
  is_before_main_ = Reach(main_threads_, /*both_ways=*/false);
  for (const ResourceId id : snapshot.resources.ids()) NoteFollowers(id);
}

void CauseRanking::AddWaits(ActorId id) {
  const std::vector<Wait>& waits = snapshot_.actors[id].waits;
  for (const Wait& wait : waits) {
    const std::vector<ActorId>& providers = providers_[Index(wait.resource)];
    const bool is_own_only = providers.size() == 1 && providers.front() == id;
    // Until it is signalled, a condition wait does not need its mutex.
    if (providers.empty() || is_own_only || (wait.is_relock && waits.size() > 1)) continue;
    awaited_[Index(id)].push_back(wait.resource);
    waiters_[Index(wait.resource)].push_back(id);
  }
}

void CauseRanking::NoteFollowers(ResourceId id) {
  const auto weight = [&](const Follower& it) {
    const Actor& actor = snapshot_.actors[it.actor];
    return std::tuple(actor.is_settled, IsLock(snapshot_.resources[it.needed].kind),
                      static_cast<bool>(is_before_main_[Index(it.actor)]));
  };
  std::optional<Follower> first;
  for (const ActorId waiter : waiters_[Index(id)]) {
    if (!first || weight({waiter, id}) > weight(*first)) first = {waiter, id};
  }
  if (!first) return;
  for (const ActorId provider : providers_[Index(id)]) {
    std::optional<Follower>& known = followers_[Index(provider)];
    if (provider != first->actor && (!known || weight(*first) > weight(*known))) known = first;
  }
}

std::vector<bool> CauseRanking::Reach(std::vector<ActorId> starts, bool both_ways) const {
  std::vector<bool> is_reached(snapshot_.actors.size());
  std::vector<bool> is_crossed(snapshot_.resources.size());
  const auto cross = [&](ResourceId id) {
    if (is_crossed[Index(id)] || waiters_[Index(id)].empty()) return;
    is_crossed[Index(id)] = true;
    starts.insert(starts.end(), providers_[Index(id)].begin(), providers_[Index(id)].end());
    if (both_ways)
      starts.insert(starts.end(), waiters_[Index(id)].begin(), waiters_[Index(id)].end());
  };
  while (!starts.empty()) {
    const size_t actor = Index(starts.back());
    starts.pop_back();
    if (is_reached[actor]) continue;
    is_reached[actor] = true;
    std::ranges::for_each(awaited_[actor], cross);
    if (both_ways) std::ranges::for_each(provided_[actor], cross);
  }
  return is_reached;
}

bool CauseRanking::HoldsUpLock(ActorId id) const {
  const std::optional<Follower>& follower = followers_[Index(id)];
  if (!follower || !snapshot_.actors[follower->actor].is_settled) return false;
  // A daemon holds its lock file for life, and a standby is meant to wait for it.
  const ResourceKind kind = snapshot_.resources[follower->needed].kind;
  return IsLock(kind) && kind != ResourceKind::kFileLock;
}

bool CauseRanking::HoldsUpTeardown(ActorId id) const {
  const std::optional<Follower>& follower = followers_[Index(id)];
  if (!follower) return false;
  const Actor& waiter = snapshot_.actors[follower->actor];
  return waiter.is_settled && waiter.activity == Activity::kBlocked &&
         IsTearingDown(snapshot_, waiter);
}

CauseKind CauseRanking::KindOf(ActorId id) const {
  const Actor& actor = snapshot_.actors[id];
  if (actor.is_looping) return CauseKind::kLooping;
  if (actor.closed_descriptor) return CauseKind::kClosedDescriptor;
  if (actor.is_settled && actor.activity == Activity::kBlocked && !actor.waits.empty() &&
      IsIdleExecutor(snapshot_, snapshot_.resources[actor.waits.front().resource])) {
    return CauseKind::kUnansweredCall;
  }
  if (IsAtWork(snapshot_, actor)) return CauseKind::kWorking;
  if (awaited_[Index(id)].empty() && IsAloneAfterFork(snapshot_, actor))
    return CauseKind::kAloneAfterFork;
  if (OwnerlessLockOf(snapshot_, actor)) return CauseKind::kUnknownHolder;
  if (actor.library_call && actor.library_call->is_meant_to_end) return CauseKind::kLibraryCall;
  // An idle worker's past signals look the same as those of a wait that will never end.
  if (is_before_main_[Index(id)] || followers_[Index(id)]) {
    const std::optional<Silence> silence = WhyUnwoken(snapshot_, id);
    if (silence && WaitsForOneThing(actor)) return CauseKindOf(*silence);
  }
  const bool is_in_the_way = WaitsForOneThing(actor) || HoldsUpLock(id) || HoldsUpTeardown(id);
  return is_in_the_way ? CauseKind::kWaiting : CauseKind::kAtRest;
}

CauseRanking::Rank CauseRanking::RankOf(ActorId id) const {
  if (HoldsUpLock(id)) return Rank::kHoldsUpLock;
  const bool is_before_main = is_before_main_[Index(id)];
  switch (KindOf(id)) {
    case CauseKind::kLooping:
    case CauseKind::kEarlySignal:
      return Rank::kFault;
    case CauseKind::kWorking:
      return Rank::kAtWork;
    case CauseKind::kUnknownHolder:
    case CauseKind::kLibraryCall:
    case CauseKind::kAloneAfterFork:
    case CauseKind::kClosedDescriptor:
    case CauseKind::kUnansweredCall:
      return Rank::kOverdueWait;
    case CauseKind::kAtRest:
      return is_before_main ? Rank::kIdleMain : Rank::kIdleWorker;
    default:
      break;
  }
  if (is_before_main) return Rank::kMainWait;
  const Actor& actor = snapshot_.actors[id];
  const bool is_awaited_once = std::ranges::any_of(actor.waits, [&](const Wait& wait) {
    const ResourceKind kind = snapshot_.resources[wait.resource].kind;
    return kind == ResourceKind::kFuture || kind == ResourceKind::kBarrier || IsLock(kind);
  });
  const bool may_be_idle = actor.activity == Activity::kBlocked || actor.kind != ActorKind::kThread;
  return followers_[Index(id)] || !may_be_idle || (is_awaited_once && !actor.waits.back().is_relock)
             ? Rank::kOtherWait
             : Rank::kIdleWorker;
}

Cause CauseRanking::CauseAt(ActorId id) const {
  Cause cause{.kind = KindOf(id), .root = id};
  if (const std::optional<Follower>& follower = followers_[Index(id)]) {
    cause.follower = follower->actor;
    cause.needed = follower->needed;
  }
  const Actor& root = snapshot_.actors[id];
  // The threads of a server may take turns to listen, under a lock.
  const bool is_held_up = (RankOf(id) >= Rank::kOverdueWait && !IsListening(root)) ||
                          std::ranges::any_of(root.waits,
                                              [&](const Wait& wait) {
                                                const ResourceKind kind =
                                                    snapshot_.resources[wait.resource].kind;
                                                return kind == ResourceKind::kPipeRoom ||
                                                       kind == ResourceKind::kSocketRoom;
                                              }) ||
                          root.library_call.value_or(BlockedCall()).is_meant_to_end;
  if (cause.kind == CauseKind::kWorking) {
    cause.outlook = Outlook::kProgress;
  } else if (is_held_up || HoldsUpTeardown(id) || root.activity == Activity::kStopped ||
             root.activity == Activity::kUninterruptible) {
    cause.outlook = Outlook::kHeldUp;
  }
  return cause;
}

std::optional<Cause> CauseRanking::MostLikely() const {
  return MostLikelyFrom(snapshot_.actors.ids());
}

std::optional<Cause> CauseRanking::MostLikelyFrom(std::span<const ActorId> starts) const {
  const std::vector<bool> is_reached = Reach({starts.begin(), starts.end()}, /*both_ways=*/false);
  // A cycle of timed waits has no root. A later process is a child, or one that is waited for.
  const auto weight = [&](ActorId id) {
    const bool is_root = awaited_[Index(id)].empty();
    const Rank rank = RankOf(id);
    return std::tuple(is_root && rank > Rank::kIdleWorker, rank, is_root,
                      static_cast<bool>(is_before_main_[Index(id)]), snapshot_.actors[id].process);
  };
  std::optional<ActorId> best;
  decltype(weight(ActorId{})) best_weight;
  for (const ActorId id : snapshot_.actors.ids()) {
    if (!is_reached[Index(id)] || !CanBeACause(snapshot_.actors[id])) continue;
    const auto own = weight(id);
    if (best && own <= best_weight) continue;
    best = id;
    best_weight = own;
  }
  return best ? std::optional(CauseAt(*best)) : std::nullopt;
}

std::vector<bool> CauseRanking::Involved(const Cause& cause) const {
  const Rank least = std::clamp(RankOf(cause.root), Rank::kIdleMain, Rank::kMainWait);
  std::vector<ActorId> starts = main_threads_;
  starts.push_back(cause.root);
  for (const ActorId id : snapshot_.actors.ids()) {
    if (CanBeACause(snapshot_.actors[id]) && awaited_[Index(id)].empty() && RankOf(id) >= least)
      starts.push_back(id);
  }
  return Reach(std::move(starts), /*both_ways=*/true);
}

}  // namespace waitgraph
