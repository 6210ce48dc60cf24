#include "libwaitgraph/monitor/hang.h"

#include "libwaitgraph/analysis/hangs/stuck.h"

namespace waitgraph {

Hang::Hang(Confidence confidence, Instant now)
    : due_(confidence == Confidence::kProven ? now : now + kSuspicionDelay) {}

bool Hang::NeedsCheck(bool seems_hopeless, Instant now) const {
  switch (state_) {
    case HangState::kSighted:
    case HangState::kRefuted:
      return now >= due_;
    case HangState::kSuspected:
    case HangState::kDisputed:
      return now >= due_ && seems_hopeless;
    case HangState::kTolerated:
    case HangState::kCondemned:
      break;
  }
  return false;
}

void Hang::Advance(HangCheck check, Instant now) {
  switch (check) {
    case HangCheck::kCanEnd:
      state_ = IsSuspicion() ? HangState::kDisputed : HangState::kRefuted;
      due_ = now + kSuspicionDelay;
      break;
    case HangCheck::kStands:
      state_ = HangState::kSuspected;
      break;
    case HangCheck::kExcused:
      state_ = HangState::kTolerated;
      break;
    case HangCheck::kHopeless:
      state_ = HangState::kCondemned;
      break;
  }
}

bool Hang::IsSuspicion() const {
  return state_ == HangState::kSuspected || state_ == HangState::kDisputed;
}

bool Hang::IsReported() const {
  return state_ != HangState::kSighted && state_ != HangState::kRefuted;
}

bool Hang::IsUndecided() const {
  return state_ == HangState::kSighted || state_ == HangState::kSuspected;
}

}  // namespace waitgraph
