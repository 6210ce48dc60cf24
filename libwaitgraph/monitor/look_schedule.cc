#include "libwaitgraph/monitor/look_schedule.h"

#include <algorithm>

namespace waitgraph {
namespace {

constexpr Duration kFirstGap = std::chrono::milliseconds(100);
constexpr Duration kConfirmationGap = std::chrono::milliseconds(30);
constexpr Duration kRoutineGap = std::chrono::milliseconds(140);
// Looks take one part in this many of a core: routinely, and while something is undecided.
constexpr int kRoutineShare = 250;
constexpr int kUndecidedShare = 20;

}  // namespace

LookSchedule::LookSchedule(const Clock& clock) : clock_(clock), next_(clock.Now() + kFirstGap) {}

void LookSchedule::Alert() {
  urgent_looks_ = 2;
  next_ = std::min(next_, std::max(clock_.Now(), earliest_));
}

void LookSchedule::Nudge() { next_ = std::min(next_, earliest_nudged_); }

void LookSchedule::NoteRest(bool has_any_process_run) {
  if (has_any_process_run) resting_since_ = clock_.Now();
  if (!resting_since_ || clock_.Now() - *resting_since_ < telling_rest_) return;
  resting_since_.reset();
  telling_rest_ *= 2;  // A server that often idles gets only a few in its life.
  Alert();
}

Duration LookSchedule::Lateness() const {
  constexpr Duration kTimeToWake = std::chrono::milliseconds(50);
  return std::max(clock_.Now() - next_ - kTimeToWake, Duration::zero());
}

void LookSchedule::Record(const Look& look) {
  const Instant now = clock_.Now();
  urgent_looks_ = look.saw_hang ? 0 : std::max(urgent_looks_ - 1, 0);
  earliest_ = now + std::max(kConfirmationGap, look.cost);
  earliest_nudged_ = std::max(earliest_, now + look.cost * kUndecidedShare);
  const Duration gap = look.cost * (look.is_undecided ? kUndecidedShare : kRoutineShare);
  next_ = urgent_looks_ > 0 ? earliest_ : now + std::max(kRoutineGap, gap);
}

}  // namespace waitgraph
