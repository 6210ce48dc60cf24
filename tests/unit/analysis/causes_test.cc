#include "libwaitgraph/analysis/hangs/causes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/hangs/stalls.h"
#include "libwaitgraph/analysis/identity.h"
#include "libwaitgraph/model/sites.h"
#include "tests/unit/analysis/examples.h"

namespace waitgraph::test {
namespace {

ActorId AddThreadThatIs(Scene& scene, Activity activity, const std::string& call) {
  const ActorId id = scene.Thread("in_" + call);
  scene.actors[id].activity = activity;
  scene.actors[id].system_call = call;
  scene.stacks[*scene.actors[id].stack].frames[0].function = call;
  return id;
}

ActorId AddIdleWorker(Scene& scene, const std::string& name) {
  const ActorId id = scene.Thread(name);
  scene.Waits(id, scene.Thing(ResourceKind::kCondvar, name + "_queue"));
  scene.resources.rows.back().knows_signallers = true;
  return id;
}

Scene WithBystanders(Scene scene) {
  AddThreadThatIs(scene, Activity::kPolling, "clock_nanosleep");
  AddThreadThatIs(scene, Activity::kRunning, "clock_nanosleep");
  AddThreadThatIs(scene, Activity::kTimer, "epoll_wait");
  AddThreadThatIs(scene, Activity::kInput, "read");
  AddIdleWorker(scene, "spare");
  return scene;
}

// The main thread, in `function`, joins the second thread.
Scene MainJoinsWorkerIn(const std::string& function) {
  Scene scene;
  const ActorId main = scene.Thread(function);
  scene.actors[main].tid = scene.processes.rows[0].pid;
  const ResourceId exit = scene.Thing(ResourceKind::kThreadExit, "");
  scene.Waits(main, exit);
  scene.Holds(AddIdleWorker(scene, "worker"), exit);
  return scene;
}

Cause MostLikelyIn(const Scene& scene) { return CauseRanking(scene).MostLikely().value(); }

TEST(Causes, BystandersChangeNoStall) {
  const auto timed_out = [](const Scene& it) {
    return StallAtTimeout(it, std::chrono::seconds(1));
  };
  for (const Scene& scene : {MainJoinsWorkerIn("Serve"), SceneOf(Rule::kUntimedHolder),
                             SceneOf(Rule::kUnknownHolders)}) {
    const Scene busy = WithBystanders(scene);
    EXPECT_EQ(timed_out(busy).facts, timed_out(scene).facts);
    EXPECT_EQ(FingerprintOf(busy, timed_out(busy)), FingerprintOf(scene, timed_out(scene)));
  }
}

TEST(Causes, AreWhatTheMainThreadWaitsForAndNotAnIdleWorker) {
  const Cause cause = MostLikelyIn(WithBystanders(MainJoinsWorkerIn("Serve")));
  EXPECT_EQ(cause.root, ActorId{1});
  EXPECT_EQ(cause.follower, ActorId{0});
  EXPECT_EQ(cause.kind, CauseKind::kNeverSignalled);
  EXPECT_EQ(cause.outlook, Outlook::kIdle);
}

TEST(Causes, WorkComesBeforeAWaitThatItMayEndAndALoopBeforeWork) {
  Scene scene = MainJoinsWorkerIn("Serve");
  const ActorId worker = AddThreadThatIs(scene, Activity::kRunning, "memcpy");
  EXPECT_EQ(MostLikelyIn(scene).root, worker);
  EXPECT_EQ(MostLikelyIn(scene).outlook, Outlook::kProgress);
  const ActorId looper = AddThreadThatIs(scene, Activity::kRunning, "sched_yield");
  scene.actors[looper].is_looping = true;
  EXPECT_EQ(MostLikelyIn(scene).root, looper);
  EXPECT_EQ(MostLikelyIn(scene).outlook, Outlook::kHeldUp);
}

TEST(Causes, ASleepingHolderIsNamedButIsNoFinding) {
  Scene scene = WithBystanders(SceneOf(Rule::kUntimedHolder));
  scene.actors.rows[1].activity = Activity::kTimer;
  const Report report = AnalyzeDump(scene);
  EXPECT_TRUE(report.findings.empty());
  EXPECT_EQ(report.cause.value().outlook, Outlook::kHeldUp);
  EXPECT_EQ(report.chains.at(0).actor, ActorId{1});
}

TEST(Causes, AJoinIsAStallOnlyInATeardownOfAThreadWithNoTimeout) {
  EXPECT_FALSE(FindStall(WithBystanders(MainJoinsWorkerIn("Server::WaitForShutdown"))));
  Scene scene = WithBystanders(MainJoinsWorkerIn("Server::Shutdown"));
  EXPECT_EQ(FindStall(scene).value().rule, Rule::kUntimedTeardown);
  scene.actors.rows[1].activity = Activity::kTimer;
  EXPECT_FALSE(FindStall(scene));
}

TEST(Causes, ALockWithNoKnownHolderIsNoStallWhileItsHolderMayGoOn) {
  Scene two_locks = WithBystanders(SceneOf(Rule::kUnknownHolders));
  EXPECT_EQ(FindStall(two_locks).value().rule, Rule::kUnknownHolders);
  Scene one_lock = two_locks;
  one_lock.actors.rows[1].waits[0].resource = ResourceId{0};
  EXPECT_FALSE(FindStall(one_lock));
  AddThreadThatIs(two_locks, Activity::kRunning, "memcpy");
  EXPECT_FALSE(FindStall(two_locks));
}

TEST(Causes, ATeardownIsKnownByItsName) {
  for (const char* name : {"db::Pool<int>::~Pool()", "ThreadPool::~ThreadPool()", "pool_destroy",
                           "Server::Stop(bool)", "ShutdownWorkers()"})
    EXPECT_TRUE(NamesATeardown(name)) << name;
  for (const char* name : {"", "main", "Stop::Run()", "RunUntilStop()", "await_shutdown",
                           "ScopedThread::~ScopedThread()", "Stopwatch()"})
    EXPECT_FALSE(NamesATeardown(name)) << name;
}

}  // namespace
}  // namespace waitgraph::test
