// What must keep a library's call or pool from being reported.
#include "libwaitgraph/analysis/hangs/library_stalls.h"

#include <gmock/gmock.h>

#include "tests/unit/analysis/examples.h"

namespace waitgraph::test {
namespace {

TEST(LibraryStalls, DependOnlyOnTheThreadsThatAreNeeded) {
  for (const Rule rule : {Rule::kStalledCall, Rule::kBlockedPool}) {
    Scene scene = SceneOf(rule);
    scene.actors[scene.Thread("heartbeat")].activity = Activity::kPolling;
    EXPECT_THAT(FindLibraryStall(scene).value_or(Finding()).culprits,
                testing::ElementsAre(ActorId{0}, ActorId{1}));
    for (const Activity activity : {Activity::kRunning, Activity::kPolling, Activity::kTimer}) {
      scene.actors[ActorId{1}].activity = activity;
      EXPECT_FALSE(FindLibraryStall(scene));
    }
  }
}

TEST(LibraryStalls, SpareACallThatAProgramMaySitIn) {
  Scene scene = SceneOf(Rule::kStalledCall);
  scene.actors[ActorId{0}].library_call = {.function = "pool_join"};
  EXPECT_FALSE(FindLibraryStall(scene));
}

TEST(LibraryStalls, TellNobodyFromSomebodyUnknown) {
  Scene scene = SceneOf(Rule::kStalledCall);
  scene.resources[ResourceId{0}].holds.clear();
  EXPECT_TRUE(FindLibraryStall(scene));
  scene.resources[ResourceId{0}].need = Need::kUnknown;
  EXPECT_FALSE(FindLibraryStall(scene));
}

TEST(LibraryStalls, SpareAPoolThatWaitsForAnotherProcess) {
  Scene scene = SceneOf(Rule::kBlockedPool);
  const ProcessId other = scene.processes.Add({.pid = 200});
  scene.Holds(scene.actors.Add({.kind = ActorKind::kProcess, .process = other}), ResourceId{1});
  EXPECT_FALSE(FindLibraryStall(scene));
}

}  // namespace
}  // namespace waitgraph::test
