// What makes two findings one bug, and what must keep them apart.
#include "libwaitgraph/analysis/identity.h"

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/hangs/stalls.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/report/triage.h"
#include "tests/support/harness.h"
#include "tests/unit/analysis/examples.h"

namespace waitgraph::test {
namespace {

Report Together(const std::vector<Scene>& scenes) {
  Report report;
  for (const Scene& scene : scenes) Append(report, AnalyzeDump(scene));
  Consolidate(report);
  return report;
}

Scene CalledFrom(Scene scene, const std::string& caller, int32_t line = 5) {
  for (Stack& stack : scene.stacks.rows) {
    stack.frames.back().function = caller;
    stack.frames.back().line = line;
  }
  return scene;
}

TEST(OneBug, IsOneFindingFromWhicheverLineItIsCalled) {
  for (const Example& example : Examples()) {
    const Report once = Together({example.scene});
    const Report twice = Together({example.scene, CalledFrom(example.scene, "main", 6)});
    EXPECT_EQ(twice.findings.size(), once.findings.size()) << example.fingerprint;
    EXPECT_EQ(twice.hints.size(), once.hints.size()) << example.fingerprint;
  }
}

TEST(OneBug, KeepsTheFingerprintOfEachCallerForBaselines) {
  const Scene one = CalledFrom(SceneOf(Rule::kSelfJoin), "Close()");
  const Scene other = CalledFrom(one, "Reset()");
  const Report both = Together({one, other});
  ASSERT_EQ(both.findings.size(), 1U);
  EXPECT_EQ(Together({other, one}).findings.at(0).fingerprint, both.findings[0].fingerprint);
  for (const Scene& scene : {one, other}) {
    for (auto [old, now] :
         {std::pair(both, Together({scene})), std::pair(Together({scene}), both)}) {
      Triage triage;
      triage.AddBaseline(old);
      triage.Apply(now);
      EXPECT_FALSE(CountsAsFailure(now.findings.at(0)));
    }
  }
}

TEST(OneBug, IsNotEveryUseOfAHelper) {
  Scene join = SceneOf(Rule::kSelfJoin);
  join.stacks[*join.incidents[0].stack].frames[1].function = "base::Thread::Join()";
  for (const Scene& scene : {join, SceneOf(Rule::kCallUnderLock)})
    EXPECT_EQ(Together({scene, CalledFrom(scene, "Reset()")}).findings.size(), 2U);
}

TEST(Fingerprints, HaveNoAddressOfGeneratedCode) {
  const auto fingerprint = [](uint64_t address) {
    Scene scene = SceneOf(Rule::kSelfJoin);
    scene.stacks[*scene.incidents[0].stack].frames.back() = {.offset = Address{address}};
    return Together({scene}).findings.at(0).fingerprint;
  };
  EXPECT_EQ(fingerprint(0x7f0000001000), fingerprint(0x7f1230001040));
}

std::string FingerprintOfStall(const Scene& scene) {
  return FingerprintOf(scene, StallAtTimeout(scene, std::chrono::seconds(1)));
}

Scene BesideSleeper(const std::string& function, Activity activity, const std::string& call = "") {
  Scene scene = SceneOf(Rule::kFrozenProcess);
  Actor& actor = scene.actors[scene.Thread(function)];
  actor.activity = activity;
  actor.system_call = call;
  scene.stacks[*actor.stack].frames[0].function = call;
  return scene;
}

TEST(Stalls, DifferByWhatTheirCauseIsDoing) {
  std::set<std::string> fingerprints;
  for (const std::string function : {"Parse", "Render"}) {
    Scene holder = SceneOf(Rule::kUntimedHolder);
    holder.actors.rows[1].stack = holder.At(function);
    Scene main_thread = BesideSleeper(function + "InMain", Activity::kTimer);
    main_thread.actors.rows[1].tid = main_thread.processes.rows[0].pid;
    for (const Scene& scene : {holder, main_thread, BesideSleeper(function, Activity::kRunning),
                               BesideSleeper(function + "Input", Activity::kInput, "read")})
      EXPECT_TRUE(fingerprints.insert(FingerprintOfStall(scene)).second) << function;
  }
}

TEST(Stalls, AreTheSameWithoutTheShimsStacksOfHolds) {
  Scene attached = SceneOf(Rule::kUntimedHolder);
  for (Resource& resource : attached.resources.rows) {
    for (Hold& hold : resource.holds) hold.stack.reset();
  }
  EXPECT_EQ(FingerprintOfStall(attached), FingerprintOfStall(SceneOf(Rule::kUntimedHolder)));
}

TEST(Stalls, AreTheSameBesideIdleThreads) {
  for (const Scene& scene :
       {BesideSleeper("Beat", Activity::kTimer), BesideSleeper("Beat", Activity::kPolling),
        BesideSleeper("Beat", Activity::kRunning, "clock_nanosleep"),
        BesideSleeper("Serve", Activity::kInput, "epoll_wait"),
        BesideSleeper("sleeper", Activity::kBlocked)})
    EXPECT_EQ(FingerprintOfStall(scene), FingerprintOfStall(SceneOf(Rule::kFrozenProcess)));
}

}  // namespace
}  // namespace waitgraph::test
