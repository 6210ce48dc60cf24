// The few functions of the model's values.
#include "libwaitgraph/model/sites.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

TEST(Site, IsPastLibraryCodeAndLockWrappers) {
  const Stack stack{{{.function = "std::mutex::lock()", .is_library = true},
                     {.function = "db::port::Mutex::Lock()"},
                     {.function = "db::MutexLock::MutexLock(db::port::Mutex*)"},
                     {.function = "db::LockFile(int)"}}};
  EXPECT_EQ(SiteIndex(stack), 3U);
}

TEST(TrackedObject, IsShuttingDownFromItsFirstMoveToItsLast) {
  EXPECT_FALSE(IsShuttingDown({}));
  EXPECT_TRUE(IsShuttingDown({.phase = Phase::kClosing}));
  EXPECT_FALSE(IsShuttingDown({.phase = Phase::kDestroyed}));
  EXPECT_TRUE(IsShuttingDown({.waiters = {ActorId{0}}}));
  TrackedObject object{.steps = {{"flush"}, {"close"}}};
  EXPECT_FALSE(IsShuttingDown(object));
  object.steps[0].state = StepState::kCompleted;
  EXPECT_TRUE(IsShuttingDown(object));
  object.steps[1].is_destroyed = true;
  EXPECT_FALSE(IsShuttingDown(object));
}

}  // namespace
}  // namespace waitgraph::test
