// The order of a search, and the recipes that come of it, from made-up profiles.
#include <gmock/gmock.h>

#include <csignal>

#include "libwaitgraph/provoke/agenda.h"
#include "libwaitgraph/provoke/crashes.h"
#include "libwaitgraph/provoke/refinement.h"
#include "libwaitgraph/report/recipe_text.h"

namespace waitgraph::test {
namespace {

constexpr size_t kMainThread = 0;
constexpr size_t kWorkerThread = 1;

struct MadeUpRun : Profile {
  MadeUpRun() { threads = {{1, 10, 10, "main", "main"}, {7, 10, 11, "worker", "worker"}}; }

  void Pass(size_t thread, PointKind kind, int line, uint8_t held = 0) {
    const Frame frame{.function = "f", .file = "/src/a.cc", .line = line, .module = "/src/a"};
    const uint64_t now = passages.size();
    events.push_back({static_cast<uint32_t>(passages.size()), 0, stage::Event::kPasses});
    passages.push_back({.route = std::make_shared<Route>(RouteOf(kind, held, {{frame}})),
                        .thread = thread,
                        .count = 1,
                        .first_us = now,
                        .last_us = now});
  }

  void SitAtLast() {
    events.push_back({events.back().sighting, 0, stage::Event::kSits});
    tally.holds[0].sittings = 1;
  }
};

MadeUpRun RunWithManyLocks() {
  MadeUpRun run;
  run.Pass(kMainThread, PointKind::kLock, 1);
  run.Pass(kMainThread, PointKind::kCreated, 2);
  for (int line = 10; line < 20; ++line) run.Pass(kWorkerThread, PointKind::kLock, line);
  run.Pass(kWorkerThread, PointKind::kWait, 30, 1);
  return run;
}

std::vector<int> LinesSwept(uint64_t seed) {
  Agenda agenda(seed);
  agenda.Learn(RunWithManyLocks(), {});
  std::vector<int> lines;
  while (const std::optional<Plan> plan = agenda.Next()) {
    if (plan->swept) lines.push_back(plan->swept->places[0].line);
  }
  return lines;
}

TEST(Agenda, BeginsWithAConditionWaitAndSkipsWhatComesBeforeAnyOtherThread) {
  const std::vector<int> lines = LinesSwept(0);
  EXPECT_EQ(lines.front(), 30);
  EXPECT_EQ(lines.size(), 12U);
  EXPECT_THAT(lines, testing::Not(testing::Contains(1)));
}

TEST(Agenda, FollowsItsSeed) {
  EXPECT_EQ(LinesSwept(5), LinesSwept(5));
  EXPECT_NE(LinesSwept(5), LinesSwept(6));
}

TEST(Agenda, SweepsAPointThatAHoldHasRevealedAlongWithThatHold) {
  Agenda agenda(0);
  MadeUpRun run = RunWithManyLocks();
  agenda.Learn(run, {});
  const Plan first = agenda.Next().value_or(Plan());
  run.Pass(kWorkerThread, PointKind::kWait, 40, 1);
  agenda.Learn(run, first);
  const Recipe second = agenda.Next().value_or(Plan()).recipe;
  ASSERT_EQ(second.holds.size(), 2U);
  EXPECT_EQ(second.holds[0], first.recipe.holds[0]);
  EXPECT_EQ(second.holds[1].at.places[0].line, 40);
}

TEST(ExactRecipes, PinThePassAndKeepTheOtherThreadFromComingEarly) {
  MadeUpRun run;
  run.Pass(kWorkerThread, PointKind::kLock, 41);
  run.Pass(kMainThread, PointKind::kUnlocked, 50);
  run.Pass(kWorkerThread, PointKind::kLock, 41);
  run.SitAtLast();
  run.Pass(kMainThread, PointKind::kJoin, 57);
  const Recipe plan{{{.at = run.passages[0].route->Site(), .repeats = true, .limit_ms = 25}}};
  const std::vector<Recipe> recipes = ExactRecipes(plan, run);
  EXPECT_THAT(
      FormatRecipe(recipes.front()),
      testing::StartsWith("wg1,unlocked@a.cc=50+t1+w2+m25,lock@a.cc=41+n2+pjoin@a.cc=57+m25,"));
  EXPECT_EQ(recipes.back(), plan);
  EXPECT_TRUE(IsGate(recipes.front(), 0));
  EXPECT_THAT(WithoutHold(recipes.front(), 1).holds, testing::IsEmpty());
}

bool IsCrash(int signal, bool has_outlasted_sleep, bool has_timed_out,
             const std::string& err = "") {
  MadeUpRun run;
  run.Pass(kWorkerThread, PointKind::kLock, 41);
  run.SitAtLast();
  if (has_timed_out) run.Pass(kMainThread, PointKind::kTimedOut, 57);
  run.tally.has_outlasted_sleep = has_outlasted_sleep;
  TrialResult result{.status = signal, .profile = run, .err = err};
  NoteCrash(result, {}, "program");
  return !result.report.findings.empty() && result.report.findings[0].kind == FindingKind::kCrash;
}

TEST(Crashes, AreNotWhatAMissedDeadlineLeadsTo) {
  EXPECT_TRUE(IsCrash(SIGSEGV, true, false));
  EXPECT_TRUE(IsCrash(SIGABRT, false, false));
  EXPECT_TRUE(IsCrash(SIGABRT, true, false, "free(): invalid pointer"));
  EXPECT_FALSE(IsCrash(SIGABRT, true, false));
  EXPECT_FALSE(IsCrash(SIGSEGV, false, true));
  EXPECT_FALSE(IsCrash(SIGALRM, false, false));
}

}  // namespace
}  // namespace waitgraph::test
