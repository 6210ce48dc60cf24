// When a thread has stood long enough to deserve a look at stacks and variables, which routine
// looks leave out. All such looks share a small allowance of processor time.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/monitor/clock.h"

namespace waitgraph {

// In one wait, in one polling place, or running without a sleep.
inline constexpr uint64_t kStandingMs = 1000;

class DeepLooks {
 public:
  struct Due {
    bool for_sleepers = false;
    bool for_runners = false;  // They are to be sampled, and count only if they keep to one loop.
  };

  explicit DeepLooks(const Clock& clock) : clock_(clock), refilled_(clock.Now()) {}

  // From a routine look. Whatever is due counts as looked into from then on.
  Due Take(const Capture& routine);

  void Charge(Duration cost) { allowance_ -= cost; }

 private:
  static constexpr Duration kFullAllowance = std::chrono::milliseconds(400);

  struct Stand {
    uint64_t token = 0;
    uint64_t age_ms = 0;
    uint64_t due_ms = kStandingMs;
  };

  const Clock& clock_;
  Instant refilled_;
  Duration allowance_ = kFullAllowance;
  absl::flat_hash_map<pid_t, Stand> stands_;  // By tid.
};

}  // namespace waitgraph
