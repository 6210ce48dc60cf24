#include "libwaitgraph/monitor/deep_looks.h"

#include <algorithm>

namespace waitgraph {
namespace {

// In the long run, they take one part in this many of a core.
constexpr int kDeepShare = 250;
// A thread may go from computing to spinning with nothing to show for it.
constexpr uint64_t kLongestSamplingGapMs = 4000;

// Its holder may go on to return or to yield, long after the wait began.
bool WaitsForLock(const Snapshot& snapshot, const Actor& thread) {
  return std::ranges::any_of(thread.waits, [&](const Wait& wait) {
    return !wait.is_relock && IsLock(snapshot.resources[wait.resource].kind);
  });
}

}  // namespace

DeepLooks::Due DeepLooks::Take(const Capture& routine) {
  const Instant now = clock_.Now();
  allowance_ =
      std::min(kFullAllowance, allowance_ + (now - std::exchange(refilled_, now)) / kDeepShare);
  Due due;
  const auto before = std::exchange(stands_, {});
  // The targets' threads are the first actors.
  auto actor = routine.snapshot.actors.rows.begin();
  for (const std::shared_ptr<Target>& target : routine.targets) {
    for (size_t i = 0; target != nullptr && i < target->threads.size(); ++i, ++actor) {
      const ThreadState& thread = target->threads[i];
      // A thread that is woken by a timer has a new wait each time, but the same place.
      const bool is_untimed =
          actor->activity == Activity::kBlocked || actor->activity == Activity::kInput;
      Stand stand{.token = is_untimed ? actor->wait_token : 0,
                  .age_ms = is_untimed ? thread.waited_ms.value_or(0) : thread.stood_ms};
      const auto last = before.find(thread.tid);
      if (last != before.end() && last->second.token == stand.token &&
          last->second.age_ms <= stand.age_ms)
        stand.due_ms = last->second.due_ms;
      if (stand.age_ms >= stand.due_ms && allowance_ > Duration::zero() &&
          target->memory != nullptr) {
        if (thread.state == RunState::kRunning && !thread.has_woken) {
          due.for_runners = true;
          stand.due_ms = stand.age_ms + std::min(stand.age_ms, kLongestSamplingGapMs);
        } else {
          due.for_sleepers = true;
          stand.due_ms = WaitsForLock(routine.snapshot, *actor) ? 2 * stand.age_ms : UINT64_MAX;
        }
      }
      stands_[thread.tid] = stand;
    }
  }
  return due;
}

}  // namespace waitgraph
