// Programs and libraries of other systems, as far as they can be had on this one.
#include "libwaitgraph/report/blind_spots.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

constexpr char kSystemPrograms[] = SOURCE_DIR "/tests/systems";

void Compile(const Words& compiler, const std::string& source, const std::string& program) {
  const Result result =
      Execute(compiler + Words{"-g", std::string(kSystemPrograms) + "/" + source, "-o", program});
  ASSERT_EQ(result.status, 0) << result.err;
}

void ExpectNativeRun(const Outcome& outcome, const std::string& note) {
  EXPECT_EQ(outcome.status, 7) << outcome.err;
  EXPECT_THAT(DescribeBlindSpots(outcome.report.snapshot), ElementsAre(HasSubstr(note)));
  EXPECT_THAT(outcome.err, Not(HasSubstr("ld.so")));
}

TEST(OtherSystems, AMuslProgramRunsAsItDoesNatively) {
  Compile({"musl-gcc"}, "hangs.c", "alpine");
  const Words child{"sh", "-c", "./alpine passes; exit $?"};
  ExpectNativeRun(Watch({"./alpine", "passes"}), "alpine is built for musl");
  Save("script", "#!" + Scratch() + "/alpine passes\n");
  Shell("chmod +x script");
  ExpectNativeRun(Watch({"./script"}), "script is built for musl");
  ExpectNativeRun(Watch(child), "alpine is built for musl");
  ExpectNativeRun(WatchPreloaded(child), "alpine is built for musl");
}

TEST(OtherSystems, AProgramOf32BitsRunsAsItDoesNatively) {
  Compile({"gcc", "-m32", "-nostdlib", "-pie"}, "exits.s", "old");
  if (Shell("./old").status != 7) GTEST_SKIP() << "this kernel runs no 32-bit programs";
  ExpectNativeRun(Watch({"sh", "-c", "./old; exit $?"}), "old is built for 32 bits");
}

TEST(OtherSystems, AStaticChildIsSaidToBeOne) {
  Compile({"gcc", "-static"}, "hangs.c", "alone");
  ExpectNativeRun(Watch({"sh", "-c", "./alone passes; exit $?"}), "alone is statically linked");
}

TEST(OtherSystems, AttachNamesTheOwnersOnMusl) {
  for (const Words& flags : {Words{"-O0"}, Words{"-O2"}, Words{"-O2", "-static"}}) {
    Compile(Words{"musl-gcc"} + flags, "hangs.c", "alpine");
    const Command program({"./alpine", "deadlocks"});
    ExpectReport(AttachUntil(program, "joining"),
                 {.kind = "deadlock",
                  .mentions = {"mutex ledger", "mutex audit", "Deposit", "Reconcile", "hangs.c:"}});
    ExpectReport(ShowCoreOf(program), {.kind = "deadlock", .mentions = {"joining", "hangs.c:"}});
  }
}

TEST(OtherSystems, AttachSeesThroughALibcWithFramePointers) {
  Compile({"gcc", "-O2", "-shared", "-fPIC", "-s", "-fno-omit-frame-pointer"}, "framed_libc.c",
          "libpthread-framed.so");
  Compile({"gcc", "-O2"}, "hangs.c", "ubuntu");
  const Command program({"env", "LD_PRELOAD=./libpthread-framed.so", "./ubuntu", "reads"});
  ExpectReport(AttachUntil(program, "deadlock"),
               {.kind = "deadlock", .mentions = {"rwlock table", "Deposit", "Reconcile"}});
}

TEST(OtherSystems, ALibraryThatIsOnlyPartlyKnownIsLeftAlone) {
  const Outcome outcome = Watch(Scenario("rwlocks_then_inversion", "newer-qt"));
  ExpectReport(outcome,
               {.kind = "deadlock", .mentions = {"those locks are left alone", "!suspected"}});
  EXPECT_THAT(outcome.report.hints, IsEmpty());
}

TEST(OtherSystems, OneFormOfALockThatCallsAnotherTakesItOnce) {
  ExpectReport(Watch(Scenario("both_orders_of_globals", "qt-6.8")),
               {.kind = "lock-order", .mentions = {"!while holding QReadWriteLock 0x", "!times"}});
}

TEST(OtherSystems, AnOrderOfLocksThatAreDestroyedUnseenIsAHint) {
  const Outcome outcome = Watch(Scenario("both_orders_of_locals", "qt-6.8"), {"--strict"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("destroys its locks unseen"));
}

}  // namespace
}  // namespace waitgraph::test
