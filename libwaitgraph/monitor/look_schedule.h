// When to look at the tree next: soon when there is a reason, and never so often that it costs
// much.
#pragma once

#include <optional>

#include "libwaitgraph/monitor/clock.h"

namespace waitgraph {

class LookSchedule {
 public:
  struct Look {
    Duration cost{};  // In CPU time.
    bool saw_hang = false;
    bool is_undecided = false;  // About something that it saw.
  };

  explicit LookSchedule(const Clock& clock);

  Instant next() const { return next_; }

  // The ledger suggests that something is stuck. It takes two looks to tell.
  void Alert();

  // A reason that is common, and so brings the next look forward less.
  void Nudge();

  // Call at each glance. Waits that no ledger shows would otherwise take long to find in a large
  // tree, whose routine looks are rare.
  void NoteRest(bool has_any_process_run);

  void Record(const Look& look);

  // How much later than planned it is, beyond what waking takes. The monitor has then been stopped
  // or starved, and so perhaps has the tree.
  Duration Lateness() const;

 private:
  const Clock& clock_;
  Instant next_;
  Instant earliest_;
  Instant earliest_nudged_;
  std::optional<Instant> resting_since_;  // Null once this rest has had its looks.
  Duration telling_rest_ = std::chrono::seconds(1);
  int urgent_looks_ = 0;
};

}  // namespace waitgraph
