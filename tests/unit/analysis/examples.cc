#include "tests/unit/analysis/examples.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/hangs/stalls.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/orders/lock_order.h"

namespace waitgraph::test {
namespace example {

using Kind = ResourceKind;

Scene Ring(const std::vector<Kind>& kinds) {
  Scene scene;
  scene.Ring(kinds);
  return scene;
}

// The first thread waits for a rwlock, which the last one holds in `mode`.
Scene RingThroughRwlock(const std::vector<Kind>& kinds, HoldMode mode) {
  Scene scene = Ring(kinds);
  scene.resources.rows[0].holds[0].mode = mode;
  scene.actors.rows[0].waits[0].is_shared = mode == HoldMode::kQueued;
  return scene;
}

// One thread waits for a mutex, whose holder waits for something that has no owner.
Scene HolderWaitsFor(Kind kind) {
  Scene scene = Ring({Kind::kMutex, kind});
  scene.resources.rows[1].need = Need::kUnknown;
  scene.resources.rows[1].holds.clear();
  return scene;
}

// One thread waits for something that another, which waits for nothing, holds.
Scene HolderIs(Activity activity, Kind kind = Kind::kMutex) {
  Scene scene = Ring({kind, kind});
  scene.actors.rows[1].waits.clear();
  scene.actors.rows[1].activity = activity;
  scene.resources.rows.pop_back();
  return scene;
}

Scene StarvedPool() {
  Scene scene = Ring({Kind::kExecutor});
  const ActorId second = scene.Thread("t1");
  scene.Waits(second, ResourceId{0});
  scene.Holds(second, ResourceId{0});
  return scene;
}

// One thread is in a library's call, and needs another that waits for something with no owner.
Scene CallThatNeeds(Kind kind, std::optional<uint64_t> backlog = {}) {
  Scene scene = Ring({kind, Kind::kSemaphore});
  scene.actors.rows[0].library_call = {.function = "loop_close", .is_meant_to_end = !backlog};
  scene.resources.rows[0].backlog = backlog;
  scene.resources.rows[1].need = Need::kUnknown;
  scene.resources.rows[1].holds.clear();
  return scene;
}

Scene LeftExecutor() {
  Scene scene = Ring({Kind::kExecutor});
  scene.resources.rows[0].holds[0].confidence = Confidence::kInferred;
  return scene;
}

Scene Sleeper() {
  Scene scene;
  const ActorId sleeper = scene.Thread("sleeper");
  scene.Waits(sleeper, scene.Thing(Kind::kCondvar, "ready"));
  return scene;
}

Scene WaitsForOwnSignal() {
  Scene scene = Sleeper();
  scene.actors.rows[0].waits[0].idles_on = Address{8};
  const StackId signal = scene.At("Finish");
  Resource& idle = scene.resources.rows[0];
  idle.last_signal = Signal{ActorId{0}, signal};
  idle.signallers = {ActorId{0}};
  idle.knows_signallers = true;
  return scene;
}

Scene LostAWaiter(Activity activity) {
  Scene scene = HolderIs(activity, Kind::kCondvarWaiters);
  scene.resources.rows[0].need = Need::kAll;
  return scene;
}

Scene OwnerlessLocks() {
  Scene scene = Ring({Kind::kRwlock, Kind::kRwlock});
  for (Resource& lock : scene.resources.rows) {
    lock.need = Need::kUnknown;
    lock.holds.clear();
  }
  return scene;
}

Scene JoinInTeardown() {
  Scene scene = HolderIs(Activity::kInput, Kind::kThreadExit);
  scene.actors.rows[0].stack = scene.At("Stop");
  return scene;
}

Scene WithStanding(Scene scene, Standing standing) {
  scene.resources.rows[0].holds[0].standing = standing;
  return scene;
}

Scene Spinner() {
  Scene scene;
  const ActorId spinner = scene.Thread("spinner");
  scene.Waits(spinner, scene.Thing(Kind::kSpinlock, "flag"));
  scene.actors[spinner].activity = Activity::kRunning;
  scene.actors[spinner].is_looping = true;
  return scene;
}

Scene SelfJoinIn(const std::string& function) {
  Scene scene;
  const StackId stack = *scene.Happened(IncidentKind::kSelfJoin, "worker").stack;
  scene.stacks[stack].frames[0].function = function;
  return scene;
}

Scene RefusedRelock() {
  Scene scene;
  const ResourceId lock = scene.Thing(Kind::kRwlock, "config");
  scene.Happened(IncidentKind::kRelock).target = lock;
  return scene;
}

Scene OnExecutor(IncidentKind kind, std::optional<Kind> subject = {},
                 const std::string& text = "") {
  Scene scene;
  Incident& incident = scene.Happened(kind);
  incident.other = scene.Thread("disk");
  incident.target = scene.Thing(Kind::kExecutor, "disk");
  incident.text = text;
  if (subject) incident.subjects = {scene.Thing(*subject, "cache")};
  return scene;
}

Scene UnderLock(IncidentKind kind, Kind target = Kind::kExecutor, bool is_needed = false) {
  Scene scene = OnExecutor(kind);
  scene.resources.rows[0].kind = target;
  HeldLock& held =
      scene.incidents[0].held.emplace_back(scene.Held(scene.Thing(Kind::kMutex, "mu")));
  if (is_needed) held.other_stack = scene.At("Flush");
  return scene;
}

Scene CallsBothWays(std::optional<int32_t> ui_layer, std::optional<int32_t> disk_layer) {
  Scene scene;
  const ResourceId ui = scene.Thing(Kind::kExecutor, "ui");
  const ResourceId disk = scene.Thing(Kind::kExecutor, "disk");
  scene.resources[ui].layer = ui_layer;
  scene.resources[disk].layer = disk_layer;
  for (const auto& [from, to] : {std::pair(ui, disk), std::pair(disk, ui)}) {
    Incident& call = scene.Happened(IncidentKind::kSyncCall, scene.resources[from].name);
    call.origin = from;
    call.target = to;
  }
  return scene;
}

Scene Broke(IncidentKind kind, Kind subject = Kind::kObject, bool has_second = false) {
  Scene scene;
  Incident& incident = scene.Happened(kind);
  incident.other = scene.Thread("worker");
  incident.text = "libcodec.so";
  incident.subjects = {scene.Thing(subject, "first")};
  if (has_second) incident.subjects.push_back(scene.Thing(subject, "second"));
  return scene;
}

// Each of `holders` threads holds one lock and takes the next.
Scene Orders(size_t holders, bool has_queued_writer, std::optional<Excuse> excuse = {}) {
  Scene scene;
  OrderCycle cycle{.excuse = excuse};
  for (size_t i = 0; i < holders; ++i) scene.Thing(Kind::kRwlock, "r" + std::to_string(i));
  for (size_t i = 0; i < holders + (has_queued_writer ? 1 : 0); ++i) {
    const ActorId thread = scene.Thread("t" + std::to_string(i));
    scene.actors[thread].activity = Activity::kExited;
    OrderEdge& edge = cycle.edges.emplace_back(
        OrderEdge{thread, static_cast<ResourceId>((i + 1) % holders),
                  has_queued_writer && i < holders, scene.actors[thread].stack});
    if (i < holders) edge.held = scene.Held(static_cast<ResourceId>(i));
  }
  scene.order_cycles = {cycle};
  return scene;
}

Scene NamedOrders(const std::string& one, const std::string& other) {
  Scene scene;
  for (const uint64_t is_inverse : {0U, 1U}) {
    Incident& taking =
        scene.Happened(IncidentKind::kNamedAcquire, is_inverse != 0 ? "refund" : "pay");
    taking.held = {scene.Held(scene.NamedLock(is_inverse != 0 ? other : one))};
    taking.target = scene.NamedLock(is_inverse != 0 ? one : other);
    taking.traces = {{.pair = Address{0x50 + is_inverse}}};
  }
  return scene;
}

Scene Overran(IncidentKind kind) {
  Scene scene;
  Incident& incident = scene.Happened(kind);
  incident.held = {scene.Held(scene.NamedLock("order"))};
  incident.target = scene.Thing(Kind::kRemoteCall, "stock");
  incident.text = "released";
  incident.overrun = {1500, 200};
  return scene;
}

Scene LateCallee() {
  Scene scene;
  Incident& call = scene.Happened(IncidentKind::kRemoteCall, "caller");
  call.target = scene.Thing(Kind::kRemoteCall, "stock");
  call.traces = {{.called = Address{7}, .ms = 200}};
  Incident& release = scene.Happened(IncidentKind::kNamedRelease, "callee");
  release.held = {scene.Held(scene.NamedLock("order"))};
  release.traces = {{.served = Address{7}, .ms = 1500}};
  return scene;
}

std::vector<Example> All() {
  using Did = IncidentKind;
  std::vector<Example> all;
  const auto add = [&](Rule rule, std::string_view fingerprint, const Scene& scene) {
    all.push_back({rule, fingerprint, scene});
  };
  // clang-format off
  add(Rule::kLockCycle, "16de08e6f5bc7d5c", Ring({Kind::kMutex, Kind::kMutex}));
  add(Rule::kRelock, "cc539d3af3bd13fb", Ring({Kind::kMutex}));
  add(Rule::kReadLockUpgrade, "cc539d3af3bd13fb", RingThroughRwlock({Kind::kRwlock}, HoldMode::kShared));
  add(Rule::kReaderBehindWriter, "16de08e6f5bc7d5c", RingThroughRwlock({Kind::kRwlock, Kind::kMutex}, HoldMode::kQueued));
  add(Rule::kDeclaredLockCycle, "16de08e6f5bc7d5c", Ring({Kind::kNamedLock, Kind::kAsyncLock}));
  add(Rule::kFileLockCycle, "16de08e6f5bc7d5c", Ring({Kind::kFileLock, Kind::kFileLock}));
  add(Rule::kGilCycle, "16de08e6f5bc7d5c", Ring({Kind::kGil, Kind::kMutex}));
  add(Rule::kPythonRelock, "cc539d3af3bd13fb", Ring({Kind::kPythonLock}));
  add(Rule::kLoaderLockCycle, "16de08e6f5bc7d5c", Ring({Kind::kLoaderLock, Kind::kMutex}));
  add(Rule::kRecursiveInitialiser, "cc539d3af3bd13fb", Ring({Kind::kOnce}));
  add(Rule::kInitialiserCycle, "16de08e6f5bc7d5c", Ring({Kind::kStaticGuard, Kind::kMutex}));
  add(Rule::kCondvarDestroyedInUse, "7c65dd779129e270", Ring({Kind::kCondvarWaiters, Kind::kMutex}));
  add(Rule::kConditionWaitUnderLock, "3805007db5af7731", HolderWaitsFor(Kind::kCondvar));
  add(Rule::kWaitUnderLock, "3805007db5af7731", HolderWaitsFor(Kind::kSemaphore));
  add(Rule::kWaitForOwnSignal, "a7804963976ee92b", WaitsForOwnSignal());
  add(Rule::kWaitForOwnExecutor, "1dd9131e38aa0067", Ring({Kind::kExecutor}));
  add(Rule::kExecutorAndLockCycle, "7c65dd779129e270", Ring({Kind::kExecutor, Kind::kMutex}));
  add(Rule::kExecutorWaitCycle, "6008682b62a3bd5d", Ring({Kind::kExecutor, Kind::kExecutor}));
  add(Rule::kJoinAndLockCycle, "7c65dd779129e270", Ring({Kind::kThreadExit, Kind::kMutex}));
  add(Rule::kJoinCycle, "6008682b62a3bd5d", Ring({Kind::kThreadExit, Kind::kThreadExit}));
  add(Rule::kLibraryCallCycle, "7c65dd779129e270", Ring({Kind::kLibraryCall, Kind::kMutex}));
  add(Rule::kFullChannelCycle, "6008682b62a3bd5d", Ring({Kind::kPipeRoom, Kind::kProcessExit}));
  add(Rule::kEmptyChannelCycle, "7c65dd779129e270", Ring({Kind::kSocketData, Kind::kMutex}));
  add(Rule::kTaskNeedsBlockedThread, "6008682b62a3bd5d", Ring({Kind::kTask, Kind::kExecutor}));
  add(Rule::kTaskWaitCycle, "7c65dd779129e270", Ring({Kind::kTask, Kind::kAsyncLock}));
  add(Rule::kDrainCycle, "1dd9131e38aa0067", Ring({Kind::kDrain}));
  add(Rule::kStepNeedsBlockedLoop, "6008682b62a3bd5d", Ring({Kind::kStep, Kind::kExecutor}));
  add(Rule::kStepWaitCycle, "6008682b62a3bd5d", Ring({Kind::kStep, Kind::kStep}));
  add(Rule::kRemoteCallCycle, "7c65dd779129e270", Ring({Kind::kRemoteCall, Kind::kNamedLock}));
  add(Rule::kSessionCycle, "7c65dd779129e270", Ring({Kind::kSessionClient, Kind::kDatabaseLock}));
  add(Rule::kStarvedPool, "9901d6454ba5325e", StarvedPool());
  add(Rule::kBlockedPool, "aff98166a2620beb", CallThatNeeds(Kind::kExecutor, 1));
  add(Rule::kStalledCall, "08267a46fbf111be", CallThatNeeds(Kind::kLibraryCall));
  add(Rule::kUnservedExecutor, "8028f9e30c34cc14", HolderIs(Activity::kExited, Kind::kExecutor));
  add(Rule::kExecutorLeftByItsWaiter, "8028f9e30c34cc14", LeftExecutor());
  add(Rule::kWakerLostInFork, "8028f9e30c34cc14", HolderIs(Activity::kLostInFork, Kind::kCondvar));
  add(Rule::kWakerKilled, "8028f9e30c34cc14", HolderIs(Activity::kExited, Kind::kCondvar));
  add(Rule::kWaiterLostInFork, "799c4cf09a28162e", LostAWaiter(Activity::kLostInFork));
  add(Rule::kWaiterDied, "799c4cf09a28162e", LostAWaiter(Activity::kExited));
  add(Rule::kHolderExited, "55ed3320017f1b20", HolderIs(Activity::kExited));
  add(Rule::kHolderLostInFork, "55ed3320017f1b20", HolderIs(Activity::kLostInFork));
  add(Rule::kFrozenProcess, "896652511da83784", Sleeper());
  add(Rule::kUntimedHolder, "1436086ef70833f1", HolderIs(Activity::kInput));
  add(Rule::kUnknownHolders, "c924e8459f29a87e", OwnerlessLocks());
  add(Rule::kUntimedTeardown, "beb46e364e4bb28a", JoinInTeardown());
  add(Rule::kTimedOut, "1436086ef70833f1", HolderIs(Activity::kRunning));
  add(Rule::kHandlerReentersAllocator, "cc539d3af3bd13fb", WithStanding(Ring({Kind::kAllocatorLock}), Standing::kInterrupted));
  add(Rule::kHandlerReentersLibc, "cc539d3af3bd13fb", WithStanding(Ring({Kind::kLibcLock}), Standing::kInterrupted));
  add(Rule::kHandlerNeedsLock, "cc539d3af3bd13fb", WithStanding(Ring({Kind::kMutex}), Standing::kInterrupted));
  add(Rule::kYieldUnderLock, "cc539d3af3bd13fb", WithStanding(Ring({Kind::kMutex}), Standing::kYielded));
  add(Rule::kRelockAmongFibers, "cc539d3af3bd13fb", WithStanding(Ring({Kind::kMutex}), Standing::kAmongFibers));
  add(Rule::kRelockAfterReturn, "cc539d3af3bd13fb", WithStanding(Ring({Kind::kMutex}), Standing::kReturned));
  add(Rule::kHolderReturned, "dc94ff450093299c", WithStanding(HolderIs(Activity::kTimer), Standing::kLeftBehind));
  add(Rule::kIdleHolder, "1436086ef70833f1", WithStanding(HolderIs(Activity::kTimer), Standing::kOutOfSight));
  add(Rule::kEndlessSpin, "05f15936591f7959", Spinner());
  add(Rule::kSelfDispatch, "df8609827ce1774e", OnExecutor(Did::kSelfDispatch));
  add(Rule::kSelfJoin, "2d799f21048b897f", SelfJoinIn("std::thread::join()"));
  add(Rule::kSelfJoinByLastOwner, "2d799f21048b897f", SelfJoinIn("std::_Sp_counted_base::_M_release()"));
  add(Rule::kRefusedRelock, "84f0abbf9e2d97e2", RefusedRelock());
  add(Rule::kPostToStopped, "9d98bcbfe84f4a41", OnExecutor(Did::kPostToStopped));
  add(Rule::kTaskPostedToStopped, "9d98bcbfe84f4a41", OnExecutor(Did::kPostToStopped, Kind::kObject));
  add(Rule::kStepPostedToStopped, "9d98bcbfe84f4a41", OnExecutor(Did::kPostToStopped, Kind::kStep));
  add(Rule::kCallUnderLock, "b7d751bace182f54", UnderLock(Did::kSyncCall));
  add(Rule::kCallUnderNeededLock, "b7d751bace182f54", UnderLock(Did::kSyncCall, Kind::kExecutor, true));
  add(Rule::kRemoteCallUnderLock, "b7d751bace182f54", UnderLock(Did::kRemoteCall, Kind::kRemoteCall));
  add(Rule::kSuspendedUnderLock, "b7d751bace182f54", UnderLock(Did::kSuspendedUnderLock, Kind::kTask));
  add(Rule::kUnexpectedLocks, "b7d751bace182f54", UnderLock(Did::kUnexpectedLocks));
  add(Rule::kJoinUnderLock, "e286f76953100042", UnderLock(Did::kJoinUnderLock, Kind::kThreadExit, true));
  add(Rule::kMutualCalls, "b5210704ef8d3c4a", CallsBothWays({}, {}));
  add(Rule::kCallAgainstLayers, "691ba8a7560f28a5", CallsBothWays(2, 1));
  add(Rule::kCodeOnWrongExecutor, "eaa1935ec869d39b", OnExecutor(Did::kWrongExecutor));
  add(Rule::kObjectOnWrongExecutor, "eaa1935ec869d39b", OnExecutor(Did::kWrongExecutor, Kind::kObject, "was destroyed"));
  add(Rule::kMisusedAnnotation, "2d49f3d45caa0d83", OnExecutor(Did::kMisuse, {}, "an unknown handle"));
  add(Rule::kWorkAfterClose, "35a56224e98195c8", Broke(Did::kWorkAfterClose));
  add(Rule::kNotJoined, "8b4b8349c270af3e", Broke(Did::kNotJoined));
  add(Rule::kTasksInFlight, "332e95e2806f8472", Broke(Did::kTasksInFlight));
  add(Rule::kStaleTask, "3886be6a7657610e", Broke(Did::kStaleTask));
  add(Rule::kSelfDetached, "c325467ef4f92d3e", Broke(Did::kSelfDetached));
  add(Rule::kDestroyedOnWorker, "99f52b3d222a3285", Broke(Did::kDestroyedOnWorker));
  add(Rule::kLenderDestroyed, "a5c1f282b8c00805", Broke(Did::kLenderDestroyed, Kind::kObject, true));
  add(Rule::kUnloadedWithObject, "34b00125a66df39c", Broke(Did::kUnloadedWithObject));
  add(Rule::kUnloadedWithCallback, "d18459b47457a650", Broke(Did::kUnloadedWithCallback));
  add(Rule::kStepTooEarly, "81058af95778b698", Broke(Did::kStepTooEarly, Kind::kStep, true));
  add(Rule::kStepReentered, "ae9373767d69cf9c", Broke(Did::kStepReentered, Kind::kStep));
  add(Rule::kStepCompletedTwice, "1e09158aa2bd4c88", Broke(Did::kStepCompletedTwice, Kind::kStep));
  add(Rule::kStepCycle, "361c5d5b7a224c4e", Broke(Did::kStepCycle, Kind::kStep, true));
  add(Rule::kInvertedOrder, "b2cda955c5adfef1", Orders(2, false));
  add(Rule::kOrderBehindWriter, "ac9e0e40cc5abcdf", Orders(2, true));
  add(Rule::kRepeatedReadLock, "f1bc4201cb7d1067", Orders(1, true));
  add(Rule::kRuledOutOrder, "b2cda955c5adfef1", Orders(2, false, Excuse::kGate));
  add(Rule::kOrderWithinClass, "0464c67b02b4b22a", NamedOrders("account", "account"));
  add(Rule::kOrderBetweenClasses, "ee4cdf9021589926", NamedOrders("order", "account"));
  add(Rule::kPastLease, "d494a9ec15efeda3", Overran(Did::kPastLease));
  add(Rule::kCallOutlastsLease, "4e75ef652e0d6fca", Overran(Did::kCallOutlastsLease));
  add(Rule::kPastDeadline, "f9b11de4bd763930", LateCallee());
  add(Rule::kCrashUnderSteering, "a247d9a9eca95b30", Scene());
  // clang-format on
  return all;
}

}  // namespace example

const std::vector<Example>& Examples() {
  static const std::vector<Example> kExamples = example::All();
  return kExamples;
}

const Scene& SceneOf(Rule rule) {
  const auto found = std::ranges::find(Examples(), rule, &Example::rule);
  if (found == Examples().end()) throw std::logic_error("the rule has no example");
  return found->scene;
}

Report AnalyzeExample(Rule rule) {
  Report report = AnalyzeDump(SceneOf(rule));
  if (rule == Rule::kTimedOut)
    report.findings.push_back(StallAtTimeout(report.snapshot, std::chrono::milliseconds(2500)));
  if (rule == Rule::kCrashUnderSteering)
    report.findings.emplace_back(NewFinding(rule, Confidence::kProven)).particulars.text = "signal";
  for (Finding& cycle : ListRuledOutOrders(report.snapshot))
    report.findings.push_back(std::move(cycle));
  Consolidate(report);
  for (Finding& hint : std::exchange(report.hints, {})) report.findings.push_back(std::move(hint));
  return report;
}

}  // namespace waitgraph::test
