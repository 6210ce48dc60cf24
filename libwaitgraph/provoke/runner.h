// Runs trials, several at once, and hands their results back in the order in which they began. So
// a search does not depend on which is faster.
#pragma once

#include <csignal>
#include <deque>
#include <functional>

#include "libwaitgraph/provoke/trial.h"

namespace waitgraph {

class Runner {
 public:
  using Clock = std::chrono::steady_clock;

  // `on_tick` is called a few times a second, with the trial that is awaited.
  Runner(TrialSetup setup, size_t jobs, std::function<void(const Trial&)> on_tick);

  const TrialSetup& setup() const { return setup_; }
  bool HasRoom() const { return trials_.size() < jobs_; }

  // Returns false if it cannot, which ends the search.
  bool Start(Recipe recipe, SharedStage::Purpose purpose);

  // Of the oldest trial. Null if there is none, or at the deadline, or if the search is
  // interrupted.
  std::optional<TrialResult> Await(Clock::time_point deadline = Clock::time_point::max());

  // Cuts the oldest short, and gives what it had come to.
  std::optional<TrialResult> CutShort();

  void AbandonAll() { trials_.clear(); }

  int interruption() const { return interruption_; }  // A signal, or 0.
  const absl::Status& failure() const { return failure_; }
  bool IsStopped() const { return interruption_ != 0 || !failure_.ok(); }

 private:
  void Pause(Clock::time_point deadline);
  TrialResult TakeOldest();

  TrialSetup setup_;
  size_t jobs_;
  std::function<void(const Trial&)> on_tick_;
  sigset_t signals_;
  std::deque<std::unique_ptr<Trial>> trials_;
  int interruption_ = 0;
  absl::Status failure_;
};

}  // namespace waitgraph
