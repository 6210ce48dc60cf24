// Go and the JVM, whose threads are left to their own tools.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

void ExpectOnlyANote(const Command& program, const std::string& tool) {
  ASSERT_TRUE(program.Prints("ready")) << program.err();
  Outcome outcome;
  EXPECT_TRUE(Eventually([&] {
    outcome = Attach({program.id()});
    return std::ranges::count(outcome.report.snapshot.actors.rows, Activity::kManaged,
                              &Actor::activity) >= 3;
  }));
  ExpectReport(outcome, {.mentions = {tool, "parked by its runtime", "!looks idle"}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(std::ranges::any_of(outcome.report.snapshot.blind_spots, IsGap));
}

TEST(ManagedRuntimes, AJvmIsReferredToJstack) {
  ExpectOnlyANote(Command({"java", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
                           SOURCE_DIR "/tests/scenarios/programs/neighbours/Monitors.java"}),
                  "jstack");
}

TEST(ManagedRuntimes, AnIdleGoProgramIsNoStall) {
  const Result built =
      Shell("go build -ldflags=-s " SOURCE_DIR "/tests/scenarios/programs/neighbours/idle.go");
  if (built.status != 0) GTEST_SKIP() << "go is missing: " << built.err;
  ExpectOnlyANote(Command({"./idle"}), "SIGQUIT");
}

}  // namespace
}  // namespace waitgraph::test
