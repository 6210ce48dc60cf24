#include "libwaitgraph/monitor/safeguard.h"

#include <gtest/gtest.h>

#include <new>

#include "libwaitgraph/model/verdict.h"
#include "tests/unit/monitor/set_clock.h"

namespace waitgraph::test {
namespace {

TEST(Safeguard, TurnsAnExceptionIntoAGapAndGoesOn) {
  FakeMachine machine;
  SetClock clock(machine);
  const DiagnoseOptions options;
  Reporter reporter(options, OutputFiles());
  Safeguard safeguard(clock, reporter);
  safeguard.Attempt([] {});
  EXPECT_EQ(VerdictOf(reporter.Merged()), Verdict::kClean);

  const Instant before = clock.Now();
  safeguard.Attempt([] { throw std::bad_alloc(); });
  EXPECT_GT(clock.Now(), before) << "a lasting failure must not make it spin";
  safeguard.Attempt([] {});
  EXPECT_EQ(VerdictOf(reporter.Merged()), Verdict::kIncomplete);
  EXPECT_EQ(reporter.Merged().snapshot.blind_spots.at(0).kind, BlindSpotKind::kMonitorFailed);
}

}  // namespace
}  // namespace waitgraph::test
