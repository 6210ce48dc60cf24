// Replays what has struck, to find the smallest recipe that strikes every time.
#pragma once

#include <functional>

#include "libwaitgraph/provoke/runner.h"

namespace waitgraph {

struct Rehearsed {
  Recipe recipe;
  Replays replays;
  std::vector<std::string> steps;

  bool is_sure() const { return replays.struck == replays.tried; }
  bool IsBetterThan(const Rehearsed& other) const {
    return replays.struck * other.replays.tried > other.replays.struck * replays.tried;
  }
};

class Rehearsal {
 public:
  // `strikes` says whether a replay has the finding. `replays` counts them all.
  Rehearsal(Runner& runner, std::function<bool(TrialResult&)> strikes, uint64_t& replays)
      : runner_(runner), strikes_(std::move(strikes)), replays_(replays) {}

  // The runner must be idle. `best` stands if no replay strikes. `timeout_s` is for each.
  Rehearsed Settle(const TrialResult& first, Rehearsed best, uint32_t timeout_s);

 private:
  // Stops at the first miss, if `demands_all`. Returns whether there was none.
  bool Replay(Rehearsed& candidate, uint64_t times, bool demands_all);
  void Shrink(Rehearsed& best, uint64_t times);

  Runner& runner_;
  std::function<bool(TrialResult&)> strikes_;
  uint64_t& replays_;
  uint32_t timeout_s_ = 0;
};

}  // namespace waitgraph
