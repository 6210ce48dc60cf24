#include "tests/unit/analysis/examples.h"

#include <algorithm>
#include <stdexcept>

#include "libwaitgraph/analysis/analyze.h"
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

Scene SelfJoinIn(const std::string& function) {
  Scene scene;
  const StackId stack = *scene.Happened(IncidentKind::kSelfJoin, "worker").stack;
  scene.stacks[stack].frames[0].function = function;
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
  add(Rule::kLockCycle, "################", Ring({Kind::kMutex, Kind::kMutex}));
  add(Rule::kRelock, "################", Ring({Kind::kMutex}));
  add(Rule::kReadLockUpgrade, "################", RingThroughRwlock({Kind::kRwlock}, HoldMode::kShared));
  add(Rule::kReaderBehindWriter, "################", RingThroughRwlock({Kind::kRwlock, Kind::kMutex}, HoldMode::kQueued));
  add(Rule::kDeclaredLockCycle, "################", Ring({Kind::kNamedLock, Kind::kAsyncLock}));
  add(Rule::kFileLockCycle, "################", Ring({Kind::kFileLock, Kind::kFileLock}));
  add(Rule::kGilCycle, "################", Ring({Kind::kGil, Kind::kMutex}));
  add(Rule::kLoaderLockCycle, "################", Ring({Kind::kLoaderLock, Kind::kMutex}));
  add(Rule::kRecursiveInitialiser, "################", Ring({Kind::kOnce}));
  add(Rule::kInitialiserCycle, "################", Ring({Kind::kStaticGuard, Kind::kMutex}));
  add(Rule::kCondvarDestroyedInUse, "################", Ring({Kind::kCondvarWaiters, Kind::kMutex}));
  add(Rule::kConditionWaitUnderLock, "################", HolderWaitsFor(Kind::kCondvar));
  add(Rule::kWaitUnderLock, "################", HolderWaitsFor(Kind::kSemaphore));
  add(Rule::kWaitForOwnExecutor, "################", Ring({Kind::kExecutor}));
  add(Rule::kExecutorAndLockCycle, "################", Ring({Kind::kExecutor, Kind::kMutex}));
  add(Rule::kExecutorWaitCycle, "################", Ring({Kind::kExecutor, Kind::kExecutor}));
  add(Rule::kJoinAndLockCycle, "################", Ring({Kind::kThreadExit, Kind::kMutex}));
  add(Rule::kJoinCycle, "################", Ring({Kind::kThreadExit, Kind::kThreadExit}));
  add(Rule::kFullChannelCycle, "################", Ring({Kind::kPipeRoom, Kind::kProcessExit}));
  add(Rule::kEmptyChannelCycle, "################", Ring({Kind::kSocketData, Kind::kMutex}));
  add(Rule::kTaskNeedsBlockedThread, "################", Ring({Kind::kTask, Kind::kExecutor}));
  add(Rule::kTaskWaitCycle, "################", Ring({Kind::kTask, Kind::kAsyncLock}));
  add(Rule::kDrainCycle, "################", Ring({Kind::kDrain}));
  add(Rule::kStepNeedsBlockedLoop, "################", Ring({Kind::kStep, Kind::kExecutor}));
  add(Rule::kStepWaitCycle, "################", Ring({Kind::kStep, Kind::kStep}));
  add(Rule::kRemoteCallCycle, "################", Ring({Kind::kRemoteCall, Kind::kNamedLock}));
  add(Rule::kSessionCycle, "################", Ring({Kind::kSessionClient, Kind::kDatabaseLock}));
  add(Rule::kStarvedPool, "################", StarvedPool());
  add(Rule::kUnservedExecutor, "################", HolderIs(Activity::kExited, Kind::kExecutor));
  add(Rule::kExecutorLeftByItsWaiter, "################", LeftExecutor());
  add(Rule::kHolderExited, "################", HolderIs(Activity::kExited));
  add(Rule::kHolderLostInFork, "################", HolderIs(Activity::kLostInFork));
  add(Rule::kFrozenProcess, "################", Sleeper());
  add(Rule::kUntimedHolder, "################", HolderIs(Activity::kInput));
  add(Rule::kTimedOut, "################", HolderIs(Activity::kRunning));
  add(Rule::kSelfDispatch, "################", OnExecutor(Did::kSelfDispatch));
  add(Rule::kSelfJoin, "################", SelfJoinIn("std::thread::join()"));
  add(Rule::kSelfJoinByLastOwner, "################", SelfJoinIn("std::_Sp_counted_base::_M_release()"));
  add(Rule::kPostToStopped, "################", OnExecutor(Did::kPostToStopped));
  add(Rule::kTaskPostedToStopped, "################", OnExecutor(Did::kPostToStopped, Kind::kObject));
  add(Rule::kStepPostedToStopped, "################", OnExecutor(Did::kPostToStopped, Kind::kStep));
  add(Rule::kCallUnderLock, "################", UnderLock(Did::kSyncCall));
  add(Rule::kCallUnderNeededLock, "################", UnderLock(Did::kSyncCall, Kind::kExecutor, true));
  add(Rule::kRemoteCallUnderLock, "################", UnderLock(Did::kRemoteCall, Kind::kRemoteCall));
  add(Rule::kSuspendedUnderLock, "################", UnderLock(Did::kSuspendedUnderLock, Kind::kTask));
  add(Rule::kUnexpectedLocks, "################", UnderLock(Did::kUnexpectedLocks));
  add(Rule::kJoinUnderLock, "################", UnderLock(Did::kJoinUnderLock, Kind::kThreadExit, true));
  add(Rule::kMutualCalls, "################", CallsBothWays({}, {}));
  add(Rule::kCallAgainstLayers, "################", CallsBothWays(2, 1));
  add(Rule::kCodeOnWrongExecutor, "################", OnExecutor(Did::kWrongExecutor));
  add(Rule::kObjectOnWrongExecutor, "################", OnExecutor(Did::kWrongExecutor, Kind::kObject, "was destroyed"));
  add(Rule::kMisusedAnnotation, "################", OnExecutor(Did::kMisuse, {}, "an unknown handle"));
  add(Rule::kWorkAfterClose, "################", Broke(Did::kWorkAfterClose));
  add(Rule::kNotJoined, "################", Broke(Did::kNotJoined));
  add(Rule::kTasksInFlight, "################", Broke(Did::kTasksInFlight));
  add(Rule::kStaleTask, "################", Broke(Did::kStaleTask));
  add(Rule::kSelfDetached, "################", Broke(Did::kSelfDetached));
  add(Rule::kDestroyedOnWorker, "################", Broke(Did::kDestroyedOnWorker));
  add(Rule::kLenderDestroyed, "################", Broke(Did::kLenderDestroyed, Kind::kObject, true));
  add(Rule::kUnloadedWithObject, "################", Broke(Did::kUnloadedWithObject));
  add(Rule::kUnloadedWithCallback, "################", Broke(Did::kUnloadedWithCallback));
  add(Rule::kStepTooEarly, "################", Broke(Did::kStepTooEarly, Kind::kStep, true));
  add(Rule::kStepReentered, "################", Broke(Did::kStepReentered, Kind::kStep));
  add(Rule::kStepCompletedTwice, "################", Broke(Did::kStepCompletedTwice, Kind::kStep));
  add(Rule::kStepCycle, "################", Broke(Did::kStepCycle, Kind::kStep, true));
  add(Rule::kInvertedOrder, "################", Orders(2, false));
  add(Rule::kOrderBehindWriter, "################", Orders(2, true));
  add(Rule::kRepeatedReadLock, "################", Orders(1, true));
  add(Rule::kRuledOutOrder, "################", Orders(2, false, Excuse::kGate));
  add(Rule::kOrderWithinClass, "################", NamedOrders("account", "account"));
  add(Rule::kOrderBetweenClasses, "################", NamedOrders("order", "account"));
  add(Rule::kPastLease, "################", Overran(Did::kPastLease));
  add(Rule::kCallOutlastsLease, "################", Overran(Did::kCallOutlastsLease));
  add(Rule::kPastDeadline, "################", LateCallee());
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
  for (Finding& cycle : ListRuledOutOrders(report.snapshot))
    report.findings.push_back(std::move(cycle));
  Consolidate(report);
  return report;
}

}  // namespace waitgraph::test
