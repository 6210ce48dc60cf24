#include "libwaitgraph/analysis/hangs/activities.h"

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {

std::span<const Frame> FramesOfActor(const Snapshot& snapshot, const Actor& actor) {
  if (!actor.stack || Index(*actor.stack) >= snapshot.stacks.size()) return {};
  return snapshot.stacks[*actor.stack].frames;
}

bool IsMainThread(const Snapshot& snapshot, const Actor& actor) {
  return actor.kind == ActorKind::kThread && actor.tid == snapshot.processes[actor.process].pid;
}

bool IsListening(const Actor& actor) {
  constexpr std::string_view kCalls[] = {"poll", "select", "accept", "sig", "pause", "io_uring"};
  return !actor.closed_descriptor && std::ranges::any_of(kCalls, [&](std::string_view part) {
    return Contains(actor.system_call, part);
  });
}

bool IsComputing(const Snapshot& snapshot, const Actor& actor) {
  constexpr std::string_view kSleeps[] = {"sleep", "poll", "select", "wait"};
  const std::span<const Frame> frames = FramesOfActor(snapshot, actor);
  // No stack is read from one that has gone back to sleep.
  if (actor.activity != Activity::kRunning || frames.empty()) return false;
  for (const Frame& frame : frames) {
    if (!frame.is_library) break;
    if (std::ranges::any_of(kSleeps,
                            [&](std::string_view part) { return Contains(frame.function, part); }))
      return false;
  }
  return true;
}

bool IsAtWork(const Snapshot& snapshot, const Actor& actor) {
  return IsComputing(snapshot, actor) || actor.is_busy ||
         (actor.activity == Activity::kUninterruptible && !actor.is_settled);
}

bool IsTearingDown(const Snapshot& snapshot, const Actor& actor) {
  constexpr size_t kUsersFramesRead = 3;
  size_t read = 0;
  return std::ranges::any_of(FramesOfActor(snapshot, actor), [&](const Frame& frame) {
    if (frame.is_library) return frame.function == "exit";
    return ++read <= kUsersFramesRead && NamesATeardown(frame.function);
  });
}

bool IsAloneAfterFork(const Snapshot& snapshot, const Actor& actor) {
  if (!snapshot.processes[actor.process].is_forked || actor.activity != Activity::kBlocked ||
      !IsMainThread(snapshot, actor)) {
    return false;
  }
  return std::ranges::none_of(snapshot.actors.rows, [&](const Actor& other) {
    return other.process == actor.process && other.kind == ActorKind::kThread && &other != &actor &&
           !IsGone(other);
  });
}

std::optional<ResourceId> OwnerlessLockOf(const Snapshot& snapshot, const Actor& actor) {
  using enum ResourceKind;
  constexpr ResourceKind kPlainLocks[] = {kRwlock,     kOnce,          kStaticGuard, kGlibMutex,
                                          kQtMutex,    kQtRwlock,      kOpenMpLock,  kRustMutex,
                                          kRustRwlock, kAllocatorLock, kLibcLock};
  if (!actor.is_settled || actor.activity != Activity::kBlocked || actor.waits.empty())
    return std::nullopt;
  const ResourceId id = actor.waits.front().resource;
  const Resource& lock = snapshot.resources[id];
  const bool is_ownerless = lock.holds.empty() && std::ranges::count(kPlainLocks, lock.kind) > 0;
  return is_ownerless ? std::optional(id) : std::nullopt;
}

}  // namespace waitgraph
