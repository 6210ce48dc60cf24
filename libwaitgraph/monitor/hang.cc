#include "libwaitgraph/monitor/hang.h"

#include "libwaitgraph/analysis/hangs/stuck.h"

namespace waitgraph {

Hang::Hang(Confidence confidence, Instant now, Duration grace)
    : grace_(grace),
      due_(confidence == Confidence::kProven ? now : now + kSuspicionDelay),
      grace_ends_(now + grace) {}

bool Hang::NeedsCheck(Prospect prospect, Instant now) const {
  if (prospect == Prospect::kPaused || now < due_) return false;
  switch (state_) {
    case HangState::kSighted:
    case HangState::kRefuted:
      return true;
    case HangState::kSuspected:
    case HangState::kDisputed:
      return prospect != Prospect::kOpen;
    case HangState::kInGrace:
      return prospect == Prospect::kHopeless || IsGraceOver(now);
    case HangState::kHeldBack:
    case HangState::kDismissed:
    case HangState::kTolerated:
    case HangState::kCondemned:
      break;
  }
  return false;
}

void Hang::Advance(HangCheck check, Instant now) {
  switch (check) {
    case HangCheck::kCanEnd:
      CheckAgainLater(IsSuspicion() ? HangState::kDisputed : HangState::kRefuted, now);
      break;
    case HangCheck::kDoubted:
      CheckAgainLater(has_been_doubted_ || IsSuspicion() ? HangState::kDisputed : state_, now);
      has_been_doubted_ = true;
      break;
    case HangCheck::kTentative:
      CheckAgainLater(IsSuspicion() ? HangState::kDisputed : HangState::kHeldBack, now);
      break;
    case HangCheck::kHarmless:
      CheckAgainLater(IsSuspicion() ? HangState::kDisputed : HangState::kDismissed, now);
      break;
    case HangCheck::kStands:
      state_ = HangState::kSuspected;
      break;
    case HangCheck::kMayDissolve:
      state_ = HangState::kInGrace;
      break;
    case HangCheck::kExcused:
      state_ = HangState::kTolerated;
      break;
    case HangCheck::kHopeless:
      state_ = HangState::kCondemned;
      break;
  }
}

void Hang::Reconsider() {
  if (state_ == HangState::kHeldBack) state_ = HangState::kRefuted;
}

void Hang::CheckAgainLater(HangState state, Instant now) {
  state_ = state;
  due_ = now + kSuspicionDelay;
  grace_ends_ = due_ + grace_;
}

void Hang::Postpone(Duration time) {
  due_ += time;
  grace_ends_ += time;
}

bool Hang::IsSuspicion() const {
  return state_ == HangState::kSuspected || state_ == HangState::kInGrace ||
         state_ == HangState::kDisputed;
}

bool Hang::IsReported() const {
  return IsSuspicion() || state_ == HangState::kTolerated || state_ == HangState::kCondemned;
}

bool Hang::IsUndecided() const {
  return state_ == HangState::kSighted || state_ == HangState::kSuspected ||
         state_ == HangState::kInGrace;
}

}  // namespace waitgraph
