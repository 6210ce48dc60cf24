#include "libwaitgraph/monitor/hang.h"

#include <gtest/gtest.h>

namespace waitgraph::test {
namespace {

using namespace std::chrono_literals;

constexpr Instant kSightedAt{1h};

TEST(Hang, IsCheckedAtOnceOnlyIfProven) {
  EXPECT_TRUE(
      Hang(Confidence::kProven, kSightedAt, 5s).NeedsCheck(Prospect::kHopeless, kSightedAt));
  const Hang inferred(Confidence::kInferred, kSightedAt, 5s);
  EXPECT_FALSE(inferred.NeedsCheck(Prospect::kHopeless, kSightedAt + 1999ms));
  EXPECT_TRUE(inferred.NeedsCheck(Prospect::kOpen, kSightedAt + 2s));
}

TEST(Hang, ASuspicionIsCheckedAgainOnlyOnceItSeemsHopeless) {
  Hang hang(Confidence::kInferred, kSightedAt, 5s);
  hang.Advance(HangCheck::kStands, kSightedAt + 2s);
  EXPECT_EQ(hang.state(), HangState::kSuspected);
  EXPECT_FALSE(hang.NeedsCheck(Prospect::kOpen, kSightedAt + 1h));
  EXPECT_TRUE(hang.NeedsCheck(Prospect::kHopeless, kSightedAt + 2s));
  hang.Advance(HangCheck::kHopeless, kSightedAt + 2s);
  EXPECT_EQ(hang.state(), HangState::kCondemned);
}

TEST(Hang, ARefutedSuspicionCanStillBeWithdrawn) {
  Hang hang(Confidence::kInferred, kSightedAt, 5s);
  hang.Advance(HangCheck::kStands, kSightedAt + 2s);
  hang.Advance(HangCheck::kCanEnd, kSightedAt + 3s);
  EXPECT_EQ(hang.state(), HangState::kDisputed);
  EXPECT_TRUE(hang.IsSuspicion());
  EXPECT_FALSE(hang.IsUndecided());
  EXPECT_FALSE(hang.NeedsCheck(Prospect::kHopeless, kSightedAt + 4999ms));
  EXPECT_TRUE(hang.NeedsCheck(Prospect::kHopeless, kSightedAt + 5s));
}

TEST(Hang, InItsGraceIsCheckedWhenThatIsOverOrNothingCanActAnyMore) {
  Hang hang(Confidence::kProven, kSightedAt, 5s);
  hang.Advance(HangCheck::kMayDissolve, kSightedAt);
  hang.Postpone(1s);
  EXPECT_TRUE(hang.IsSuspicion());
  EXPECT_FALSE(hang.NeedsCheck(Prospect::kMayDissolve, kSightedAt + 5999ms));
  EXPECT_TRUE(hang.NeedsCheck(Prospect::kMayDissolve, kSightedAt + 6s));
  EXPECT_TRUE(hang.NeedsCheck(Prospect::kHopeless, kSightedAt + 1s));
  EXPECT_FALSE(hang.NeedsCheck(Prospect::kPaused, kSightedAt + 1h));
}

TEST(Hang, GetsANewGraceAfterItWasRefuted) {
  Hang hang(Confidence::kProven, kSightedAt, 5s);
  hang.Advance(HangCheck::kCanEnd, kSightedAt + 10s);
  EXPECT_FALSE(hang.IsGraceOver(kSightedAt + 16s));
  EXPECT_TRUE(hang.IsGraceOver(kSightedAt + 17s));
}

TEST(Hang, AVerdictIsFinal) {
  for (const HangCheck check : {HangCheck::kExcused, HangCheck::kHopeless}) {
    Hang hang(Confidence::kProven, kSightedAt, 5s);
    hang.Advance(check, kSightedAt);
    EXPECT_TRUE(hang.IsReported());
    EXPECT_FALSE(hang.IsSuspicion());
    EXPECT_FALSE(hang.NeedsCheck(Prospect::kHopeless, kSightedAt + 1h));
  }
}

}  // namespace
}  // namespace waitgraph::test
