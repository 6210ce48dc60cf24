#include "libwaitgraph/monitor/hang.h"

#include <gtest/gtest.h>

namespace waitgraph::test {
namespace {

using namespace std::chrono_literals;

constexpr Instant kSightedAt{1h};

TEST(Hang, IsCheckedAtOnceOnlyIfProven) {
  EXPECT_TRUE(Hang(Confidence::kProven, kSightedAt).NeedsCheck(true, kSightedAt));
  const Hang inferred(Confidence::kInferred, kSightedAt);
  EXPECT_FALSE(inferred.NeedsCheck(true, kSightedAt + 1999ms));
  EXPECT_TRUE(inferred.NeedsCheck(false, kSightedAt + 2s));
}

TEST(Hang, ASuspicionIsCheckedAgainOnlyOnceItSeemsHopeless) {
  Hang hang(Confidence::kInferred, kSightedAt);
  hang.Advance(HangCheck::kStands, kSightedAt + 2s);
  EXPECT_EQ(hang.state(), HangState::kSuspected);
  EXPECT_FALSE(hang.NeedsCheck(false, kSightedAt + 1h));
  EXPECT_TRUE(hang.NeedsCheck(true, kSightedAt + 2s));
  hang.Advance(HangCheck::kHopeless, kSightedAt + 2s);
  EXPECT_EQ(hang.state(), HangState::kCondemned);
}

TEST(Hang, ARefutedSuspicionCanStillBeWithdrawn) {
  Hang hang(Confidence::kInferred, kSightedAt);
  hang.Advance(HangCheck::kStands, kSightedAt + 2s);
  hang.Advance(HangCheck::kCanEnd, kSightedAt + 3s);
  EXPECT_EQ(hang.state(), HangState::kDisputed);
  EXPECT_TRUE(hang.IsSuspicion());
  EXPECT_FALSE(hang.IsUndecided());
  EXPECT_FALSE(hang.NeedsCheck(true, kSightedAt + 4999ms));
  EXPECT_TRUE(hang.NeedsCheck(true, kSightedAt + 5s));
}

TEST(Hang, AVerdictIsFinal) {
  for (const HangCheck check : {HangCheck::kExcused, HangCheck::kHopeless}) {
    Hang hang(Confidence::kProven, kSightedAt);
    hang.Advance(check, kSightedAt);
    EXPECT_TRUE(hang.IsReported());
    EXPECT_FALSE(hang.IsSuspicion());
    EXPECT_FALSE(hang.NeedsCheck(true, kSightedAt + 1h));
  }
}

}  // namespace
}  // namespace waitgraph::test
