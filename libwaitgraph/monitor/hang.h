// The life of one hang, from the look that first shows it to the verdict on its processes.
//
//   kSighted ──► kSuspected ──► kCondemned or kTolerated      A hopeless hang skips kSuspected.
//      │             │
//      ▼             ▼
//   kRefuted     kDisputed       Each is checked again later, and goes on as the state above it.
#pragma once

#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/monitor/clock.h"

namespace waitgraph {

enum class HangState {
  kSighted,    // It has not stood long enough to be reported.
  kRefuted,    // Something outside the tree could end it, when last checked.
  kSuspected,  // Reported, but something may yet end it, and then it is withdrawn.
  kDisputed,   // Suspected, and then refuted when it seemed to have become hopeless.
  kTolerated,  // Reported for good, but no reason to end a process.
  kCondemned,  // Reported for good, and its processes cannot go on.
};

// What a thorough check of a hang has shown.
enum class HangCheck {
  kCanEnd,   // Something outside the tree could end it.
  kStands,   // For now.
  kExcused,  // It is hopeless, but suppressed, or a timeout of the program's will break it.
  kHopeless,
};

class Hang {
 public:
  Hang(Confidence confidence, Instant now);

  HangState state() const { return state_; }

  // Whether a check is due, and could change anything.
  bool NeedsCheck(bool seems_hopeless, Instant now) const;
  void Advance(HangCheck check, Instant now);

  // Reported, and may still be withdrawn.
  bool IsSuspicion() const;
  bool IsReported() const;

  // Whether it is worth looking more often for its sake.
  bool IsUndecided() const;

 private:
  HangState state_ = HangState::kSighted;
  Instant due_;
};

}  // namespace waitgraph
