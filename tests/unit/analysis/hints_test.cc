// Which predictions are hints, and what becomes of hints in a report.
#include "libwaitgraph/analysis/hints.h"

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/report/formats.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/triage.h"
#include "libwaitgraph/report/wording.h"
#include "tests/support/harness.h"
#include "tests/unit/analysis/examples.h"

namespace waitgraph::test {
namespace {

using CallChain = std::vector<Frame>;

Frame In(const std::string& module, uint64_t offset, const std::string& file = "") {
  return {.file = file, .line = file.empty() ? 0 : 1, .module = module, .offset = Address{offset}};
}
Frame InLibrary(uint64_t offset) { return In("/usr/lib/x86_64-linux-gnu/libmedia.so.1", offset); }
Frame InApp(uint64_t offset) { return In("/home/me/build/app", offset, "/home/me/app.cc"); }

// The example of the rule, with these stacks for each hold and for what came under it.
Scene WithStacks(Rule rule, const CallChain& hold, const CallChain& later) {
  Scene scene = SceneOf(rule);
  const StackId held = scene.stacks.Add({hold});
  const StackId then = scene.stacks.Add({later});
  for (OrderCycle& cycle : scene.order_cycles) {
    for (OrderEdge& edge : cycle.edges) {
      edge.stack = then;
      if (edge.held) edge.held->stack = held;
    }
  }
  for (Incident& incident : scene.incidents) {
    incident.stack = then;
    for (HeldLock& lock : incident.held) {
      lock.stack = held;
      if (lock.other_stack) lock.other_stack = held;
    }
  }
  return scene;
}

Report Graded(const Snapshot& snapshot) {
  Report report = AnalyzeDump(snapshot);
  Consolidate(report);
  AddWording(report);
  return report;
}

std::string LevelsOf(const Report& report) {
  return std::string(report.findings.size(), 'W') + std::string(report.hints.size(), 'h');
}
std::string LevelOfOrder(const CallChain& hold, const CallChain& later) {
  return LevelsOf(Graded(WithStacks(Rule::kInvertedOrder, hold, later)));
}

Scene LibrarysOwnOrder(uint64_t caller = 9) {
  return WithStacks(Rule::kInvertedOrder, {InLibrary(1), InApp(caller)},
                    {InLibrary(2), InLibrary(3), InApp(caller)});
}

Scene WithInferredCalls(Scene scene) {
  for (Incident& call : scene.incidents) call.confidence = Confidence::kInferred;
  return scene;
}

TEST(Hints, TheSystemsCodeIsKnownByWhereItIsInstalled) {
  for (const Frame& frame :
       {InLibrary(1), In("/lib64/libx.so", 1), In("/usr/lib/gstreamer-1.0/libplugin.so", 1),
        In("/usr/lib/libx.so", 1, "/build/x-1.0/x.c"), In("/usr/sbin/mariadbd", 1),
        In("/usr/bin/git", 1, "./builtin/grep.c"), In("/usr/bin/node", 1, "/home/iojs/uv/core.c"),
        In("", 0x7f0012345678)}) {
    EXPECT_FALSE(IsUsersFrame(frame)) << frame.module;
  }
  for (const Frame& frame :
       {InApp(1), In("/usr/local/lib/libx.so", 1), In("/opt/app/lib/libx.so", 1),
        In("/usr/src/app/server", 1), In("/home/me/usr/lib/libx.so", 1), In("/library/app", 1)}) {
    EXPECT_TRUE(IsUsersFrame(frame)) << frame.module;
  }
}

TEST(Hints, OnlyTheFramesBetweenTheAcquisitionsCount) {
  EXPECT_EQ(LevelsOf(Graded(LibrarysOwnOrder())), "h");
  // A callback, and a lock that the library has handed out.
  EXPECT_EQ(
      LevelOfOrder({InLibrary(1), InApp(9)}, {InLibrary(2), InApp(5), InLibrary(3), InApp(9)}),
      "W");
  EXPECT_EQ(LevelOfOrder({InLibrary(1), InApp(8)}, {InLibrary(2), InApp(9)}), "W");
  // A loop over locks, which may be the user's.
  EXPECT_EQ(LevelOfOrder({InLibrary(1), InApp(9)}, {InLibrary(1), InApp(9)}), "W");
  EXPECT_EQ(LevelOfOrder({InLibrary(1), InLibrary(9)}, {InLibrary(1), InLibrary(9)}), "h");
}

TEST(Hints, AHoldsStackMayBeShort) {
  EXPECT_EQ(LevelOfOrder({InLibrary(1), InLibrary(4)}, {InLibrary(2), InLibrary(4), InApp(9)}),
            "h");
  EXPECT_EQ(LevelOfOrder({InLibrary(1), InLibrary(4)}, {InLibrary(2), InLibrary(5), InApp(9)}),
            "W");
  // The library's frame is there twice, around a callback.
  EXPECT_EQ(LevelOfOrder({InLibrary(1), InLibrary(4)},
                         {InLibrary(2), InLibrary(4), InApp(5), InLibrary(4), InApp(9)}),
            "W");
  EXPECT_EQ(LevelOfOrder({}, {InLibrary(2)}), "W");
}

TEST(Hints, ASystemHeaderIsTheSystemsInAnyProgram) {
  const auto header = [](uint64_t offset) {
    Frame frame = In("/home/me/build/app", offset, "/usr/include/boost/asio/strand.hpp");
    frame.is_library = true;
    return frame;
  };
  EXPECT_EQ(LevelOfOrder({header(1), InApp(9)}, {header(2), header(3), InApp(9)}), "h");
  EXPECT_EQ(LevelOfOrder({header(1), InApp(8)}, {header(1), InApp(9)}), "W");
  Scene unknown_caller = WithStacks(Rule::kInvertedOrder, {header(1)}, {header(1)});
  for (Stack& stack : unknown_caller.stacks.rows) stack.is_cut_short = true;
  EXPECT_EQ(LevelsOf(Graded(unknown_caller)), "W");
}

TEST(Hints, AStandardTemplateWithNoLinesMayBeTheUsersLambda) {
  const auto level_under = [](const std::string& module) {
    Frame callback = In(module, 5);
    callback.function = "std::_Function_handler<void (), main::{lambda()#1}>::_M_invoke()";
    callback.is_library = true;
    return LevelOfOrder({InLibrary(1), InApp(9)}, {InLibrary(2), callback, InLibrary(3), InApp(9)});
  };
  EXPECT_EQ(level_under("/home/me/build/app"), "W");
  EXPECT_EQ(level_under("/usr/lib/libmedia.so.1"), "h");
}

TEST(Hints, OneEdgeOfTheUsersKeepsAWarning) {
  Scene scene = LibrarysOwnOrder();
  scene.order_cycles[0].edges[1] = SceneOf(Rule::kInvertedOrder).order_cycles[0].edges[1];
  EXPECT_EQ(LevelsOf(Graded(scene)), "W");
}

TEST(Hints, AreMadeOfPredictionsThatNobodyDeclared) {
  const auto level_of = [](Rule rule) {
    return LevelsOf(Graded(WithStacks(rule, {InLibrary(1)}, {InLibrary(2)})));
  };
  for (const Rule rule : {Rule::kCallUnderLock, Rule::kCallUnderNeededLock, Rule::kJoinUnderLock,
                          Rule::kMutualCalls, Rule::kRepeatedReadLock})
    EXPECT_EQ(level_of(rule), "h") << static_cast<int>(rule);
  for (const Rule rule : {Rule::kSelfJoin, Rule::kUnexpectedLocks, Rule::kRemoteCallUnderLock,
                          Rule::kCallAgainstLayers, Rule::kPastLease})
    EXPECT_EQ(level_of(rule), "W") << static_cast<int>(rule);
}

TEST(Hints, AnInferredCallNeedsALineOrASignThatTheLockIsWanted) {
  const CallChain hold{In("/opt/app", 1), InApp(9)};
  const CallChain call{In("/opt/app", 2), InApp(9)};
  const Scene stripped = WithStacks(Rule::kCallUnderLock, hold, call);
  EXPECT_EQ(LevelsOf(Graded(WithInferredCalls(stripped))), "h");
  EXPECT_EQ(LevelsOf(Graded(stripped)), "W");
  for (const Scene& scene : {WithStacks(Rule::kCallUnderNeededLock, hold, call),
                             WithStacks(Rule::kCallUnderLock, {InApp(8)}, {InLibrary(2), InApp(9)}),
                             SceneOf(Rule::kCallUnderLock)})
    EXPECT_EQ(LevelsOf(Graded(WithInferredCalls(scene))), "W");
}

TEST(Hints, AGuessedCallDoesNotWeakenTheCycleBesideIt) {
  Scene scene = SceneOf(Rule::kMutualCalls);
  const ResourceId codec = scene.Thing(ResourceKind::kExecutor, "codec");
  for (const auto& [from, to] :
       {std::pair(ResourceId{0}, codec), std::pair(codec, ResourceId{0})}) {
    const StackId stack = scene.stacks.Add({{In("/opt/codec.so", Index(from))}});
    Incident& call = scene.Happened(IncidentKind::kSyncCall);
    call.confidence = Confidence::kInferred;
    call.stack = stack;
    call.origin = from;
    call.target = to;
  }
  EXPECT_EQ(LevelsOf(Graded(scene)), "Wh");
}

Report OrdersOfOneWorker() {
  Report report = AnalyzeDump(SceneOf(Rule::kInvertedOrder));
  report.findings.at(0).particulars.has_one_worker = true;
  Consolidate(report);
  return report;
}

TEST(Hints, GiveWayToTheSameBugAsAWarningOrAHang) {
  for (const Rule rule : {Rule::kInvertedOrder, Rule::kLockCycle}) {
    Report report = OrdersOfOneWorker();
    EXPECT_EQ(LevelsOf(report), "h");
    Append(report, AnalyzeExample(rule));
    Consolidate(report);
    EXPECT_EQ(LevelsOf(report), "W");
  }
}

TEST(Hints, OfALibraryAreOneWhoeverCallsIt) {
  Scene elsewhere = LibrarysOwnOrder();
  for (Stack& stack : elsewhere.stacks.rows) stack.frames.back().function = "Other()";
  Report report = Graded(LibrarysOwnOrder());
  Append(report, ParseJsonReport(RenderJson(Graded(elsewhere))).value());
  Consolidate(report);
  ASSERT_EQ(LevelsOf(report), "h");
  EXPECT_EQ(report.hints[0].count, 2U);
  EXPECT_THAT(report.hints[0].other_fingerprints, IsEmpty());
}

TEST(Hints, OfARuntimeGoByTheLockAndNotByTheCallsThatARunHappensToSee) {
  const auto fingerprint = [](uint64_t call) {
    const Scene scene = WithStacks(Rule::kCallUnderLock, {InLibrary(1)}, {InLibrary(call)});
    return Graded(scene).hints.at(0).fingerprint;
  };
  EXPECT_EQ(fingerprint(2), fingerprint(3));
}

TEST(Hints, InABaselineExcuseNoWarning) {
  const auto is_new = [](const Report& old, Report report) {
    Triage triage;
    triage.AddBaseline(old);
    triage.Apply(report);
    return CountsAsFailure(report.findings.empty() ? report.hints.at(0) : report.findings[0]);
  };
  const Report warning = AnalyzeExample(Rule::kInvertedOrder);
  EXPECT_FALSE(is_new(OrdersOfOneWorker(), OrdersOfOneWorker()));
  EXPECT_FALSE(is_new(warning, OrdersOfOneWorker()));
  EXPECT_TRUE(is_new(OrdersOfOneWorker(), warning));
  EXPECT_TRUE(is_new({}, OrdersOfOneWorker()));
}

TEST(Hints, AreInEveryFormatAndLeaveTheVerdictClean) {
  const Report report = Graded(LibrarysOwnOrder());
  const std::pair<std::string, Words> formats[] = {
      {"text", {"waitgraph: hint: ", "[lock-order, predicted, ", "Only a hint", "no findings"}},
      {"json", {R"("severity": "hint")", R"("verdict": "clean")", R"("findings": [])"}},
      {"sarif", {R"("level": "note")", R"("executionSuccessful": true)"}},
      {"html", {"view hint", "lock-order · predicted"}},
      {"dot", {"hint: ", "r0"}}};
  for (const auto& [format, parts] : formats) {
    const std::string text = FormatNamed(format).value().Render(report, {}).value();
    for (const std::string& part : parts) EXPECT_THAT(text, HasSubstr(part));
  }
  EXPECT_EQ(RenderJson(ParseJsonReport(RenderCompactJson(report)).value()), RenderJson(report));
}

}  // namespace
}  // namespace waitgraph::test
