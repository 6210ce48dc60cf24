#include "libwaitgraph/analysis/hangs/own_signals.h"

#include <algorithm>
#include <vector>

namespace waitgraph {
namespace {

// Innermost first.
std::vector<const Frame*> OwnFramesOf(const Snapshot& snapshot, std::optional<StackId> stack) {
  std::vector<const Frame*> frames;
  if (!stack) return frames;
  for (const Frame& frame : snapshot.stacks[*stack].frames) {
    if (!frame.is_library && !frame.function.empty()) frames.push_back(&frame);
  }
  return frames;
}

// Whether a function that is well up the waiter's stack gives the signal further on, by itself or
// through a helper. A signal that comes before the wait is a request, and not the reply.
bool IsSignalStillToCome(const std::vector<const Frame*>& wait,
                         const std::vector<const Frame*>& signal) {
  constexpr ptrdiff_t kCallsInsideTask = 2;
  constexpr size_t kMaxHelpers = 1;
  for (size_t i = 0; i <= kMaxHelpers && i < signal.size(); ++i) {
    const auto caller = std::ranges::find_if(wait, [&](const Frame* frame) {
      return frame->function == signal[i]->function && frame->file == signal[i]->file;
    });
    if (caller != wait.end())
      return caller - wait.begin() >= kCallsInsideTask && (*caller)->line < signal[i]->line;
  }
  return false;
}

bool IsWorkerOfSamePool(const Snapshot& snapshot, const Actor& other, const Wait& wait) {
  return wait.idles_on && !other.waits.empty() &&
         (other.waits.front().idles_on == wait.idles_on ||
          snapshot.resources[other.waits.front().resource].address == wait.idles_on);
}

}  // namespace

bool IsInsideTask(const Snapshot& snapshot, ActorId waiter) {
  const Wait& wait = snapshot.actors[waiter].waits.front();
  return wait.idles_on && wait.idles_on != snapshot.resources[wait.resource].address;
}

OwnSignal JudgeOwnSignal(const Snapshot& snapshot, ActorId waiter) {
  const Actor& actor = snapshot.actors[waiter];
  const Wait& wait = actor.waits.front();
  const Resource& awaited = snapshot.resources[wait.resource];
  if (!awaited.knows_signallers || wait.patience != Patience::kForever ||
      actor.activity != Activity::kBlocked || wait.idles_on == awaited.address) {
    return OwnSignal::kNo;
  }
  const bool is_main = actor.tid == snapshot.processes[actor.process].pid;
  if (!awaited.last_signal)
    return wait.is_on_own_queue && !is_main ? OwnSignal::kLikely : OwnSignal::kNo;

  bool has_signalled = false;
  bool is_within_pool = wait.idles_on && !is_main;
  for (const ActorId id : awaited.signallers) {
    const Actor& signaller = snapshot.actors[id];
    if (id == waiter) {
      has_signalled = true;
    } else if (signaller.activity != Activity::kBlocked && signaller.waits.empty()) {
      return OwnSignal::kNo;
    } else {
      is_within_pool = is_within_pool && IsWorkerOfSamePool(snapshot, signaller, wait);
    }
  }
  if (awaited.signallers.empty() || (is_main && !has_signalled) ||
      IsGone(snapshot.actors[awaited.last_signal->actor])) {
    return OwnSignal::kNo;
  }

  if (!actor.stack || snapshot.stacks[*actor.stack].frames.empty()) return OwnSignal::kNeedsStacks;
  const bool is_own_work = is_within_pool || (has_signalled && awaited.signallers.size() == 1);
  const bool is_told = IsSignalStillToCome(OwnFramesOf(snapshot, actor.stack),
                                           OwnFramesOf(snapshot, awaited.last_signal->stack));
  if (is_told && is_own_work && awaited.kind != ResourceKind::kFutex) return OwnSignal::kShown;
  return is_told || is_within_pool ? OwnSignal::kLikely : OwnSignal::kNo;
}

}  // namespace waitgraph
