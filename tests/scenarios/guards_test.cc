// Holders that only the guards in their frames show.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

constexpr char kGuardPrograms[] = SOURCE_DIR "/tests/scenarios/programs/guards/";

Expectation InvertedUnderGuards(const std::string& scenario) {
  return {scenario,
          "deadlock",
          {"between 2 threads", "@settle_takes", "@settle_waits", "@refund_takes", "@refund_waits",
           "::orders", "::stock"}};
}

INSTANTIATE_TEST_SUITE_P(
    Guards, Inspected,
    testing::ValuesIn(AtBothLevels(
        {
            InvertedUnderGuards("std_mutexes"),
            InvertedUnderGuards("std_readers"),
            InvertedUnderGuards("qt_mutexes"),
            InvertedUnderGuards("qt_readers"),
            InvertedUnderGuards("abseil_mutexes"),
            InvertedUnderGuards("abseil_readers"),
            InvertedUnderGuards("tbb_mutexes"),
            InvertedUnderGuards("boost_readers"),
            {"glib_lockers", "deadlock", {"between 2 threads", "@locker_taken"}},
            {"tbb_second_accessor", "deadlock", {"with itself", "@second_accessor"}},
        },
        "guards-")),
    NameOfCase);

INSTANTIATE_TEST_SUITE_P(Guards, Watched,
                         testing::ValuesIn(AtBothLevels({InvertedUnderGuards("qt_mutexes"),
                                                         InvertedUnderGuards("tbb_mutexes")},
                                                        "guards-")),
                         NameOfCase);

TEST(Guards, AreReadFromACore) {
  const Command program(Scenario("qt_mutexes", "guards-O2"));
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  ExpectReport(ShowCoreOf(program), InvertedUnderGuards("qt_mutexes"));
}

class GuardThatHoldsNothing : public testing::TestWithParam<Expectation> {};

TEST_P(GuardThatHoldsNothing, NamesNoOwner) {
  Command program(Scenario(GetParam().scenario, GetParam().build));
  ASSERT_TRUE(program.Prints("standing"));
  const Outcome outcome = AttachUntil(program, "orders");
  EXPECT_THAT(outcome.kinds, Not(testing::Contains("deadlock")));
  EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr("held by \"decoy\"")));
}

INSTANTIATE_TEST_SUITE_P(Guards, GuardThatHoldsNothing,
                         testing::ValuesIn(AtBothLevels({{"guard_is_deferred"},
                                                         {"guard_was_unlocked"},
                                                         {"guard_was_moved_from"},
                                                         {"guard_is_further_down"},
                                                         {"lock_was_released_by_hand"},
                                                         {"lock_was_released_by_a_wait"}},
                                                        "guards-")),
                         NameOfCase);

TEST(Guards, OfLibcxx) {
  const Result built = Execute({"clang++", "-std=c++17", "-stdlib=libc++", "-g", "-pthread", "-o",
                                "readers", std::string(kGuardPrograms) + "readers.cc"});
  ASSERT_EQ(built.status, 0) << built.err;
  const Command program({"./readers"});
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  ExpectReport(Attach({program.id()}),
               {.kind = "deadlock", .mentions = {"orders", "stock", "@libcxx_reads"}});
}

TEST(Guards, OfRust) {
  for (const std::string level : {"0", "2"}) {
    const Result built = Execute({"rustc", "--edition=2021", "-g", "-Copt-level=" + level,
                                  std::string(kGuardPrograms) + "shop.rs"});
    ASSERT_EQ(built.status, 0) << built.err;
    const Command inverted({"./shop"});
    ExpectReport(AttachUntil(inverted, "deadlock"),
                 {.kind = "deadlock", .mentions = {"shop::settle", "@rust_takes", "@rust_reads"}});
    const Command dropped({"./shop", "dropped"});
    EXPECT_THAT(AttachUntil(dropped, "for Rust Mutex").kinds, Not(testing::Contains("deadlock")));
  }
}

}  // namespace
}  // namespace waitgraph::test
