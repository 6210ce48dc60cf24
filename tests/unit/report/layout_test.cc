// How large reports are folded, and what threads, frames and fixes are called.
#include <algorithm>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/entries.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/graph.h"
#include "libwaitgraph/report/hierarchy.h"
#include "libwaitgraph/report/objects.h"
#include "libwaitgraph/report/paragraphs.h"
#include "libwaitgraph/report/text.h"
#include "tests/support/harness.h"
#include "tests/unit/analysis/scene.h"

namespace waitgraph::test {
namespace {

Report ConcludedDump(const Scene& scene) {
  Report report = AnalyzeDump(scene);
  Conclude(report);
  return report;
}

// Thread i waits in the function Step<i % kinds>.
Scene RingOfSteps(size_t size, size_t kinds) {
  Scene scene;
  scene.Ring(std::vector(size, ResourceKind::kMutex));
  const StackId taken = scene.At("Take");
  for (Resource& lock : scene.resources.rows) lock.holds.front().stack = taken;
  for (const ActorId id : scene.actors.ids())
    scene.actors[id].stack = scene.At("Step" + std::to_string(Index(id) % kinds));
  return scene;
}

std::string TextOfFinding(const Report& report, const RenderOptions& options = {}) {
  return RenderFinding(report.snapshot, report.findings.at(0), options);
}

TEST(Layout, ARepeatedStepIsSaidOnceAndAnOddOneIsKept) {
  Scene scene = RingOfSteps(100, 2);
  scene.actors.rows[70].stack = scene.At("Odd");
  const std::string text = TextOfFinding(ConcludedDump(scene));
  EXPECT_THAT(text, testing::AllOf(HasSubstr("The same goes for 48 threads"),
                                   HasSubstr("The same goes for 49 threads"), HasSubstr("at Odd"),
                                   HasSubstr("--full")));
  EXPECT_THAT(TextOfFinding(ConcludedDump(RingOfSteps(3, 1))), Not(HasSubstr("--full")));
}

TEST(Layout, AFindingOfAnySizeFitsAScreenUnlessAllIsAskedFor) {
  for (const size_t size : {2U, 7U, 12U, 300U}) {
    Scene scene = RingOfSteps(size, size);
    for (Stack& stack : scene.stacks.rows) {
      for (int line = 1; line < 40; ++line) stack.frames.push_back({"Outer()", "outer.cc", line});
    }
    const Report report = ConcludedDump(scene);
    EXPECT_LE(std::ranges::count(TextOfFinding(report), '\n'), 50) << size;
    const std::string whole = TextOfFinding(report, {.full = true});
    EXPECT_THAT(whole, HasSubstr("at Step" + std::to_string(size - 1)));
    EXPECT_THAT(whole, Not(HasSubstr("more")));
  }
}

TEST(Layout, AFoldedGraphIsSmallAndStillARing) {
  for (const size_t kinds : {1U, 3U, 500U}) {
    const Report report = ConcludedDump(RingOfSteps(500, kinds));
    const Graph graph = BuildGraph(report, {});
    EXPECT_LE(graph.nodes.size(), 13);
    size_t threads = 0;
    for (const auto& [key, node] : graph.nodes) {
      threads += node.actors.size();
      EXPECT_GT(std::ranges::count(graph.edges, key, &Graph::Edge::from), 0) << kinds;
      EXPECT_GT(std::ranges::count(graph.edges, key, &Graph::Edge::to), 0) << kinds;
    }
    EXPECT_EQ(threads, 500);
    EXPECT_EQ(BuildGraph(report, {.full = true}).nodes.size(), 1000);
  }
}

TEST(Layout, AllReadersAreCountedThoughAFindingListsFew) {
  Scene scene;
  const ResourceId table = scene.Thing(ResourceKind::kRwlock, "table");
  const ResourceId index = scene.Thing(ResourceKind::kMutex, "index");
  const ActorId writer = scene.Thread("writer");
  scene.Holds(writer, index);
  scene.Waits(writer, table);
  for (int i = 0; i < 100; ++i) {
    const ActorId reader = scene.Thread("reader");
    scene.Holds(reader, table).mode = HoldMode::kShared;
    scene.Waits(reader, index);
  }
  const Report report = ConcludedDump(scene);
  EXPECT_THAT(TextOfFinding(report), HasSubstr("and likewise 99 threads"));
  EXPECT_THAT(TextOfFinding(report, {.full = true}), HasSubstr("reading by \"reader\" (201)"));
}

TEST(Layout, RecursionGivesWayToItsCallers) {
  Scene scene = RingOfSteps(2, 2);
  std::vector<Frame>& frames = scene.stacks[*scene.actors.rows[0].stack].frames;
  frames.insert(frames.begin() + 1, 100, frames[1]);
  EXPECT_THAT(TextOfFinding(ConcludedDump(scene)),
              testing::ContainsRegex("Step0[^\n]*\n +... 100 frames of recursion\n +main"));
}

TEST(Layout, OnlyWhatCanBeAbortedIsSaidToBeCheapest) {
  Scene scene = RingOfSteps(2, 2);
  const Report threads = ConcludedDump(scene);
  EXPECT_TRUE(threads.findings.at(0).victim.has_value());
  EXPECT_THAT(TextOfFinding(threads), Not(HasSubstr("Cheapest")));
  scene.actors.rows[1].kind = ActorKind::kTask;
  EXPECT_THAT(TextOfFinding(ConcludedDump(scene)), HasSubstr("Cheapest to abort: task"));
}

TEST(Layout, AdviceOnOrderFitsTheCode) {
  const auto advice_with = [](const Frame& callee, size_t locks) {
    Scene scene;
    scene.Ring({ResourceKind::kMutex, ResourceKind::kMutex});
    const auto add_to = [&](std::optional<StackId> id) {
      std::vector<Frame>& frames = scene.stacks[*id].frames;
      frames.front() = callee;
    };
    for (size_t i = 0; i < locks; ++i) {
      add_to(scene.actors.rows[i].stack);
      add_to(scene.resources.rows[i].holds.front().stack);
    }
    return ConcludedDump(scene).findings.at(0).advice;
  };
  EXPECT_EQ(advice_with(Frame{.function = "pthread_mutex_lock", .is_library = true}, 2),
            "take these locks in one order everywhere.");
  EXPECT_THAT(advice_with(Frame{.function = "std::mutex::lock()", .is_library = true}, 2),
              HasSubstr("std::scoped_lock"));
  EXPECT_THAT(advice_with(Frame{.function = "sqlite3_exec", .module = "/usr/lib/sqlite3.so"}, 1),
              HasSubstr("a library takes one of these locks"));
}

TEST(Layout, ACoroutineIsCalledAsItWasDeclared) {
  const std::pair<std::string, std::string> names[] = {
      {"Update(Update(int)::_Z6Updatei.Frame*)", "Update(int)"},
      {"Shard::Put(Shard::Put(int) const::_ZNK5Shard3PutEi.Frame*)", "Shard::Put(int) const"},
      {"Update(_Z6Updatei.Frame*)", "Update"},
      {"Draw(gfx::Frame*)", "Draw(gfx::Frame*)"}};
  for (const auto& [symbol, name] : names) EXPECT_EQ(ShortFunctionName({.function = symbol}), name);
}

TEST(Layout, TasksAreCountedOnceEach) {
  EXPECT_EQ(DescribeObject({.name = "a", .queued = 1, .started = 1, .finished = 1}),
            "object \"a\" was running, with 1 task finished");
  EXPECT_THAT(DescribeObject({.queued = 9, .started = 4, .finished = 3, .pending = 2}),
              testing::EndsWith("2 tasks waiting to start, 1 running, 3 finished and 3 dropped"));
}

TEST(Entries, NameOnlyThreadsWithNoNameOfTheirOwnAndAWholeStack) {
  Scene scene;
  const auto start = [&](const std::string& name, const Words& functions, bool is_whole = true) {
    Stack stack{.is_cut_short = !is_whole};
    for (const std::string& function : functions)
      stack.frames.push_back({.function = function, .file = "shop.cc", .module = "/opt/shop"});
    stack.frames.push_back({.function = "start_thread", .is_library = true});
    const ActorId id = scene.Thread(name);
    scene.actors[id].stack = scene.stacks.Add(stack);
    return id;
  };
  const ActorId plain = start("shop", {"Take()", "void Serve<int>(int)"});
  const ActorId named = start("disk", {"Flush()"});
  const ActorId cut = start("", {"Take()"}, false);
  const ActorId forwarded = start("", {"Pop()", "Timer::Run()", "Timer::Timer::{lambda}"});
  const ActorId pooled = start("", {"Pop()", "Pool::Pool::{lambda}"});
  start("", {"Pop()", "Pool::Pool::{lambda}"});
  start("", {"Work()", "Pool::Pool::{lambda}"});
  const ResourceId either = scene.Thing(ResourceKind::kExecutor, "shop or shop");
  scene.Holds(plain, either);
  scene.Holds(start("shop", {"Tick()"}), either);
  const ResourceId labelled = scene.Thing(ResourceKind::kExecutor, "ui");
  scene.Holds(plain, labelled);

  NameByEntryFunctions(scene);
  EXPECT_EQ(scene.actors[plain].entry, "Serve");
  EXPECT_EQ(scene.actors[named].entry + scene.actors[cut].entry, "");
  EXPECT_EQ(scene.actors[forwarded].entry, "Timer::Run");
  EXPECT_EQ(scene.actors[pooled].entry, "lambda in Pool::Pool");
  EXPECT_EQ(DescribeResource(scene, either), "executor Serve or Tick");
  EXPECT_EQ(DescribeResource(scene, labelled), "executor ui");
}

TEST(Hierarchy, MakesOneClassOfAGlobalArrayWithoutDebugInformation) {
  Snapshot snapshot;
  const auto named = [&](const char* name) { return snapshot.resources.Add({.name = name}); };
  snapshot.order_cycles = {{.edges = {{.lock = named("stations+120"), .held = {{named("map")}}},
                                      {.lock = named("stations"), .held = {{named("map")}}}}}};
  EXPECT_EQ(RenderHierarchy(ClassifyOrders(snapshot)), "map -> stations\n");
}

TEST(Hierarchy, ItsGraphLeavesOutWhatFollowsAndItsTextMarksCycles) {
  const std::vector<ClassOrder> orders = {{"a", "b"}, {"a", "c"}, {"a", "d"}, {"b", "c"},
                                          {"c", "d"}, {"d", "c"}, {"d", "d"}};
  EXPECT_EQ(RenderHierarchy(orders),
            "a -> b\na -> c\na -> d\nb -> c\nc -> d  (in a cycle)\nd -> c  (in a cycle)\nd -> d\n");
  const Graph graph = BuildHierarchyGraph(orders);
  Words arrows;
  for (const Graph::Edge& edge : graph.edges)
    arrows.push_back(graph.nodes.at(edge.from).label[0] + graph.nodes.at(edge.to).label[0]);
  EXPECT_THAT(arrows, ElementsAre("ab", "bc", "cd", "dc", "dd"));
}

}  // namespace
}  // namespace waitgraph::test
