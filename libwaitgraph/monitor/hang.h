// The life of one hang, from the look that first shows it to the verdict on its processes.
//
//   kSighted ──► kSuspected or kInGrace ──► kCondemned or kTolerated
//      │                    │
//      ▼                    ▼
//   kRefuted            kDisputed    Each is checked again later, and goes on as the state above
//   it.
//
// A hopeless hang skips the middle.
#pragma once

#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/monitor/clock.h"
#include "libwaitgraph/monitor/prospect.h"

namespace waitgraph {

enum class HangState {
  kSighted,    // It has not stood long enough to be reported.
  kRefuted,    // Something outside the tree could end it, when last checked.
  kHeldBack,   // It may be healthy, so it waits for better evidence or for the timeout.
  kDismissed,  // Its stacks show no hang.
  kSuspected,  // Reported, but something may yet end it, and then it is withdrawn.
  kInGrace,    // The same, but it is proven, and so has only until its grace is over.
  kDisputed,   // Reported, but the latest check did not bear out what a look had shown.
  kTolerated,  // Reported for good, but no reason to end a process.
  kCondemned,  // Reported for good, and its processes cannot go on.
};

// What a thorough check of a hang has shown.
enum class HangCheck {
  kCanEnd,       // Something outside the tree could end it.
  kDoubted,      // It seemed proven, but something that we cannot see may end it.
  kTentative,    // A healthy program can look the same.
  kHarmless,     // By its stacks.
  kStands,       // For now.
  kMayDissolve,  // It is proven, and its grace is not over.
  kExcused,      // It is hopeless, but suppressed, or a timeout of the program's will break it.
  kHopeless,
};

class Hang {
 public:
  Hang(Confidence confidence, Instant now, Duration grace);

  HangState state() const { return state_; }

  // Whether a check is due, and could change anything.
  bool NeedsCheck(Prospect prospect, Instant now) const;
  void Advance(HangCheck check, Instant now);

  // There is better evidence than when it was held back, if it was.
  void Reconsider();

  // That much time does not count towards its grace, or towards the age of a suspicion.
  void Postpone(Duration time);

  bool IsGraceOver(Instant now) const { return now >= grace_ends_; }

  // Whether a check that doubts it is to report it. The first only starts a suspicion's delay.
  bool HasBeenDoubted() const { return has_been_doubted_; }

  // Reported, and may still be withdrawn.
  bool IsSuspicion() const;
  bool IsReported() const;

  // Whether it is worth looking more often for its sake.
  bool IsUndecided() const;

 private:
  void CheckAgainLater(HangState state, Instant now);

  HangState state_ = HangState::kSighted;
  Duration grace_;
  Instant due_;
  Instant grace_ends_;
  bool has_been_doubted_ = false;
};

}  // namespace waitgraph
