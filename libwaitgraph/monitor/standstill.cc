#include "libwaitgraph/monitor/standstill.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/capture/signals.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/prospect.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

bool AwaitsChild(const Snapshot& snapshot, const Actor& thread) {
  return !thread.waits.empty() &&
         snapshot.resources[thread.waits.front().resource].kind == ResourceKind::kProcessExit;
}

bool NeedsOnlyTheTree(const Capture& capture, const Actor& thread) {
  const Snapshot& snapshot = capture.snapshot;
  if (!thread.is_settled) return false;
  if (thread.activity == Activity::kBlocked) return true;
  const auto is_in_tree = [&](const Hold& hold) {
    return capture.targets[Index(snapshot.actors[hold.actor].process)] != nullptr;
  };
  return thread.activity == Activity::kInput && !thread.waits.empty() &&
         std::ranges::all_of(thread.waits, [&](const Wait& wait) {
           const std::vector<Hold>& holds = snapshot.resources[wait.resource].holds;
           return wait.patience == Patience::kForever && !holds.empty() &&
                  std::ranges::all_of(holds, is_in_tree) &&
                  (wait.confidence == Confidence::kProven || AwaitsChild(snapshot, thread));
         });
}

// What tells this standstill from another. Empty if a thread can move.
std::string ListStandingWaits(const Capture& capture) {
  for (const std::shared_ptr<Target>& target : capture.targets) {
    if (target != nullptr && (target->memory == nullptr || HasTimerToCome(*target))) return "";
  }
  std::string waits;
  for (const Actor& actor : capture.snapshot.actors.rows) {
    if (actor.kind != ActorKind::kThread || IsGone(actor)) continue;
    if (!NeedsOnlyTheTree(capture, actor)) return "";
    waits += fmt::format("{}:{} ", actor.tid, actor.wait_token);
  }
  return waits;
}

// A shell has handlers too, but waits for its child and not for them.
std::optional<ProcessId> FindAwaiterOfSignal(const Capture& capture) {
  const Snapshot& snapshot = capture.snapshot;
  std::set<pid_t> pids;
  for (const Process& process : snapshot.processes.rows) pids.insert(process.pid);
  for (const Actor& actor : snapshot.actors.rows) {
    const Target* target = capture.targets[Index(actor.process)].get();
    if (actor.kind == ActorKind::kThread && !IsGone(actor) && target != nullptr &&
        !AwaitsChild(snapshot, actor) && MayRunHandler(*target, pids))
      return actor.process;
  }
  return std::nullopt;
}

}  // namespace

void Standstill::Follow(const Capture& capture, bool has_hang, Instant now) {
  if (!limit_) return;
  std::vector<std::shared_ptr<Target>> tree = capture.targets;
  std::erase(tree, nullptr);
  std::string waits = has_hang ? "" : ListStandingWaits(capture);
  const auto is_paused = [](const std::shared_ptr<Target>& it) { return IsPaused(*it); };
  if (!waits.empty() && std::ranges::any_of(tree, is_paused)) waits.clear();
  if (waits.empty() || waits != waits_) {
    waits_ = std::move(waits);
    since_ = now;
    is_judged_ = false;
    return;
  }
  if (is_judged_ || now - since_ < *limit_) return;
  is_judged_ = true;
  // Only a search of the machine shows who else has the other end of a pipe.
  const Capture thorough = BuildCapture(std::move(tree), {});
  if (ListStandingWaits(thorough).empty()) return;
  const std::optional<ProcessId> handler = FindAwaiterOfSignal(thorough);
  is_due_ = !handler;
  if (handler && !std::exchange(has_excused_, true)) {
    Say(
        fmt::format("no thread can move, but {} may be waiting for a signal that it handles, so "
                    "--stall-after does not end it",
                    DescribeProcess(thorough.snapshot, *handler)));
  }
}

}  // namespace waitgraph
