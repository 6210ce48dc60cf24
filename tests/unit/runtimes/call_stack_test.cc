// The rows of library calls, against frames as plain data.
#include "libwaitgraph/runtimes/call_stack.h"

#include <gmock/gmock.h>

namespace waitgraph::test {
namespace {

Frame FrameIn(const std::string& library, const std::string& function = "") {
  return {.function = function, .module = "/usr/lib/x86_64-linux-gnu/" + library};
}

Frame FrameOfProgram(const std::string& function) {
  return {.function = function, .module = "/srv/shop"};
}

// Inside a condition wait, and innermost first.
CallStack SleepingIn(const std::vector<Frame>& frames) {
  CallStack stack(Runtimes::Known());
  stack.Add(FrameIn("libc.so.6", "pthread_cond_wait"));
  for (const Frame& frame : frames) stack.Add(frame);
  return stack;
}

std::string CallWithRowAmong(const std::vector<Frame>& frames) {
  return SleepingIn(frames).FindRow().value_or(CallStack::Row()).function;
}

TEST(CallStack, EveryRowIsWholeAndIsFoundByEachOfItsFunctions) {
  using namespace call_traits;
  constexpr uint32_t kNeedsNoCallers = kOverdueAlone | kNeedsSleepers;
  for (const CallTable* table : Runtimes::Known().CallTables()) {
    for (const LibraryCall& call : table->calls) {
      SCOPED_TRACE(call.functions.at(0));
      EXPECT_TRUE(call.advice.ends_with('.'));
      EXPECT_EQ(call.awaited.empty(), call.callers.empty() && (call.traits & kNeedsNoCallers) == 0);
      for (const Pattern function : call.functions) {
        const std::string library(table->own.empty() ? "libc.so.6" : table->own.front());
        std::vector<Frame> frames{FrameIn(library, std::string(function)), FrameOfProgram("main")};
        if (!call.through.empty())
          frames.insert(frames.begin(), FrameIn(library, std::string(call.through.front())));
        EXPECT_EQ(SleepingIn(frames).FindRow().value_or(CallStack::Row()).call, &call);
      }
    }
  }
}

TEST(CallStack, NamesTheFunctionThatTheUserCalled) {
  EXPECT_EQ(CallWithRowAmong({FrameIn("libPocoFoundation.so.80", "Poco::PooledThread::join()"),
                              FrameIn("libPocoFoundation.so.80", "Poco::ThreadPool::joinAll()"),
                              FrameOfProgram("Stop()")}),
            "Poco::ThreadPool::joinAll");
}

TEST(CallStack, FindsALibraryThatIsLinkedStatically) {
  EXPECT_EQ(CallWithRowAmong({FrameOfProgram("event_del_nolock_"), FrameOfProgram("event_free"),
                              FrameOfProgram("Close")}),
            "event_free");
}

TEST(CallStack, AWaitInsideACallbackIsNotTheLibrarys) {
  const Frame region = FrameIn("libgomp.so.1", "GOMP_parallel");
  EXPECT_EQ(CallWithRowAmong({region, FrameOfProgram("main")}), "GOMP_parallel");
  EXPECT_EQ(CallWithRowAmong({FrameOfProgram("Body"), region, FrameOfProgram("main")}), "");
  EXPECT_EQ(CallWithRowAmong({FrameIn("libblas.so.3"), region, FrameOfProgram("main")}), "");
}

TEST(CallStack, ASignalBlocksOnlyOnItsSemaphore) {
  const Frame signal = FrameIn("libQt6Core.so.6", "QMetaObject::activate(QObject*, int, void**)");
  EXPECT_EQ(CallWithRowAmong({signal, FrameOfProgram("main")}), "");
  EXPECT_EQ(CallWithRowAmong({FrameIn("libQt6Core.so.6", "QSemaphore::acquire(int)"), signal,
                              FrameOfProgram("main")}),
            "QMetaObject::activate");
}

TEST(CallStack, NamesThePublicFunctionOfALibraryWithNoRow) {
  const std::vector<Frame> inside{FrameIn("libodd.so.1"), FrameIn("libodd.so.1", "odd_get(int)")};
  EXPECT_EQ(SleepingIn({inside[0], inside[1], FrameOfProgram("main")}).PublicFunction(), "odd_get");
  // The library's own thread, and the program's own wait.
  EXPECT_EQ(SleepingIn({inside[0], inside[1], FrameIn("libc.so.6")}).PublicFunction(), "");
  EXPECT_EQ(
      SleepingIn({FrameOfProgram("OnData"), inside[1], FrameOfProgram("main")}).PublicFunction(),
      "");
}

TEST(CallStack, TellsACallbackFromAnIdleLoop) {
  const CallTable library{.own = {"libevent*"}};
  const Frame loop = FrameIn("libevent-2.1.so.7", "event_base_loop");
  const std::vector<Pattern> callers{"event_base_loop"};
  EXPECT_FALSE(SleepingIn({loop, FrameOfProgram("main")}).IsCalledBack(library, callers));
  EXPECT_TRUE(SleepingIn({FrameOfProgram("OnRead"), loop}).IsCalledBack(library, callers));
}

}  // namespace
}  // namespace waitgraph::test
