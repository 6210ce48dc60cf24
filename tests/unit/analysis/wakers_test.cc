#include <gtest/gtest.h>

#include <algorithm>

#include "libwaitgraph/analysis/hangs/own_signals.h"
#include "libwaitgraph/analysis/hangs/silence.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "tests/unit/analysis/scene.h"

namespace waitgraph::test {
namespace {

// "sleeper" waits for a condition variable, beside "other".
struct Unwoken : Scene {
  Unwoken() {
    Waits(sleeper, ready);
    resources[ready].knows_signallers = true;
  }

  void SignalledBy(ActorId actor) {
    const StackId stack = At("Signal");
    resources[ready].signallers.push_back(actor);
    resources[ready].last_signal = Signal{actor, stack};
  }

  void OtherNeedsSleepers(ResourceKind kind) {
    const ResourceId held = Thing(kind, "held");
    Holds(sleeper, held);
    Waits(other, held);
    resources[held].need = Need::kAll;
  }

  ActorId Bystander(Activity activity, const std::string& call = "", uint64_t waited_ms = 0) {
    const ActorId id = Thread("bystander");
    actors[id].activity = activity;
    actors[id].system_call = call;
    actors[id].waited_ms = waited_ms;
    return id;
  }

  std::string Verdict() const {
    const std::vector<Finding> findings = FindStuck(*this);
    if (findings.empty()) return "none";
    return findings.front().particulars.is_tentative ? "tentative" : "suspected";
  }

  ActorId sleeper = Thread("sleeper");
  ActorId other = Thread("other");
  ResourceId ready = Thing(ResourceKind::kCondvar, "ready");
};

TEST(Wakers, EverySignallerMustBeBehindTheLock) {
  Unwoken scene;
  scene.OtherNeedsSleepers(ResourceKind::kMutex);
  const ActorId busy = scene.Bystander(Activity::kRunning);
  scene.SignalledBy(scene.other);
  EXPECT_EQ(scene.Verdict(), "suspected");
  scene.resources[scene.ready].signallers.push_back(busy);
  EXPECT_EQ(scene.Verdict(), "none");
}

TEST(Wakers, WithNoSignalOnlyAThreadAtWorkExcusesTheHolder) {
  Unwoken scene;
  scene.OtherNeedsSleepers(ResourceKind::kMutex);
  scene.Bystander(Activity::kPolling, "clock_nanosleep");
  scene.Bystander(Activity::kTimer, "clock_nanosleep", 100);
  scene.Bystander(Activity::kInput, "epoll_wait", 5000);
  EXPECT_EQ(scene.Verdict(), "tentative");
  scene.Bystander(Activity::kInput, "read");
  EXPECT_EQ(scene.Verdict(), "none");
}

TEST(Wakers, OnlyAFewOfManyAreListedForEachSleeper) {
  Unwoken scene;
  scene.OtherNeedsSleepers(ResourceKind::kMutex);
  const ResourceId held = scene.actors[scene.other].waits.front().resource;
  for (int i = 0; i < 100; ++i) scene.Waits(scene.Thread("queued"), held);
  const Finding finding = FindStuck(scene).at(0);
  EXPECT_EQ(finding.culprits.size(), 102U);
  EXPECT_EQ(std::ranges::count(finding.facts, Relation::kMayWake, &Fact::relation),
            kMaxHoldersListed);
}

TEST(Wakers, AJoinOrAnExitOnlyExplainsAStall) {
  Unwoken scene;
  EXPECT_EQ(WhyUnwoken(scene, scene.sleeper), Silence::kNeverSignalled);
  scene.SignalledBy(scene.other);
  EXPECT_EQ(WhyUnwoken(scene, scene.sleeper), std::nullopt);
  scene.OtherNeedsSleepers(ResourceKind::kThreadExit);
  EXPECT_EQ(WhyUnwoken(scene, scene.sleeper), Silence::kSignallersBehind);
  EXPECT_EQ(scene.Verdict(), "none");
  scene.resources[scene.ready].signallers.clear();
  EXPECT_EQ(WhyUnwoken(scene, scene.sleeper), Silence::kSignallersExited);
  EXPECT_EQ(scene.Verdict(), "none");
}

TEST(Wakers, ASignalIsEarlyOnlyWithoutTheMutexAndForAWaitThatMatters) {
  Unwoken scene;
  scene.SignalledBy(scene.other);
  const auto is_early = [&](bool is_unguarded) {
    scene.resources[scene.ready].last_signal =
        Signal{.actor = scene.other, .had_waiters = false, .is_unguarded = is_unguarded};
    return WhyUnwoken(scene, scene.sleeper) == Silence::kEarlySignal;
  };
  EXPECT_FALSE(is_early(true));
  scene.OtherNeedsSleepers(ResourceKind::kThreadExit);
  EXPECT_TRUE(is_early(true));
  EXPECT_FALSE(is_early(false));
}

TEST(Wakers, AnOwnSignalIsShownByALaterLineOfACaller) {
  Unwoken scene;
  const auto judge = [&](int32_t signal_line, Address idles_on) {
    const StackId signal = scene.stacks.Add({{{"Finish()"}, {"Task()", "a.cc", signal_line}}});
    scene.actors[scene.sleeper].stack =
        scene.stacks.Add({{{"Drain()"}, {"~Owner()"}, {"Task()", "a.cc", 20}}});
    scene.actors[scene.sleeper].waits[0].idles_on = idles_on;
    scene.resources[scene.ready].signallers = {scene.sleeper};
    scene.resources[scene.ready].last_signal = Signal{scene.sleeper, signal};
    return JudgeOwnSignal(scene, scene.sleeper);
  };
  EXPECT_EQ(judge(21, Address{8}), OwnSignal::kShown);
  EXPECT_EQ(judge(19, Address{8}), OwnSignal::kLikely);
  EXPECT_EQ(judge(21, scene.resources[scene.ready].address), OwnSignal::kNo);
}

}  // namespace
}  // namespace waitgraph::test
