#include "libwaitgraph/provoke/runner.h"

#include <algorithm>

#include "libwaitgraph/provoke/keeper.h"

namespace waitgraph {

Runner::Runner(TrialSetup setup, size_t jobs, std::function<void(const Trial&)> on_tick)
    : setup_(std::move(setup)),
      jobs_(jobs),
      on_tick_(std::move(on_tick)),
      signals_(BlockSignalsOfSearch()) {}

bool Runner::Start(Recipe recipe, SharedStage::Purpose purpose) {
  if (IsStopped()) return false;
  absl::StatusOr<std::unique_ptr<Trial>> trial = Trial::Start(setup_, std::move(recipe), purpose);
  failure_ = trial.status();
  if (trial.ok()) trials_.push_back(*std::move(trial));
  return failure_.ok();
}

void Runner::Pause(Clock::time_point deadline) {
  constexpr Clock::duration kTick = std::chrono::milliseconds(250);
  const auto left = std::clamp(deadline - Clock::now(), Clock::duration::zero(), kTick);
  const timespec pause{0, std::chrono::nanoseconds(left).count()};
  const int signal = sigtimedwait(&signals_, nullptr, &pause);
  if (signal > 0 && signal != SIGCHLD) interruption_ = signal;
  // Each must see its own end, which stops its clock.
  for (const std::unique_ptr<Trial>& trial : trials_) trial->IsOver();
}

TrialResult Runner::TakeOldest() {
  TrialResult result = trials_.front()->Finish();
  trials_.pop_front();
  return result;
}

std::optional<TrialResult> Runner::Await(Clock::time_point deadline) {
  while (!trials_.empty() && !IsStopped()) {
    if (trials_.front()->IsOver()) return TakeOldest();
    if (Clock::now() >= deadline) break;
    on_tick_(*trials_.front());
    Pause(deadline);
  }
  return std::nullopt;
}

std::optional<TrialResult> Runner::CutShort() {
  if (trials_.empty()) return std::nullopt;
  trials_.front()->Interrupt();
  while (!trials_.front()->IsOver()) Pause(Clock::time_point::max());
  return TakeOldest();
}

}  // namespace waitgraph
