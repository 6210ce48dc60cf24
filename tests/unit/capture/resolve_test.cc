// Stacks and names.
#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

class Resolving : public FakeProcessTest {
 protected:
  Snapshot Resolved(const ResolveOptions& options = {}) {
    return Resolve(BuildCapture(LookTwice(), {}), options);
  }
};

TEST_F(Resolving, GivesThreadsThatAreAlikeOneStackWithLibraryFramesMarked) {
  const Address mutex = process_.NewMutex(kMain, "ledger_mu");
  process_.WaitForMutex(kMain, mutex, "Deposit()");
  process_.WaitForMutex(kWorker, mutex, "Deposit()");
  const Snapshot snapshot = Resolved();
  EXPECT_EQ(AwaitedBy(snapshot, kMain).name, "ledger_mu");
  ASSERT_EQ(snapshot.stacks.size(), 1);
  const auto is_library = [](bool is) { return testing::Field(&Frame::is_library, is); };
  EXPECT_THAT(snapshot.stacks.rows[0].frames,
              testing::ElementsAre(is_library(true), is_library(true), is_library(false)));
}

TEST_F(Resolving, StopsOnlyAThreadWhoseStackCannotBeHadOtherwiseAndOnlyIfItMay) {
  process_.Read(kMain, 0);
  Resolved({.may_stop = false});
  EXPECT_THAT(process_.stopped_threads, testing::IsEmpty());
  Resolved();
  EXPECT_THAT(process_.stopped_threads, testing::ElementsAre(kWorker));
}

TEST_F(Resolving, MarksTheStackOfAThreadThatMovedAfterTheLook) {
  const auto is_read_later = [](const Snapshot& snapshot, pid_t tid) {
    return snapshot.stacks[ThreadIn(snapshot, tid).stack.value_or(StackId{})].is_read_later;
  };
  process_.Read(kMain, 0);
  const Snapshot still = Resolved();
  EXPECT_FALSE(is_read_later(still, kMain));
  EXPECT_TRUE(is_read_later(still, kWorker));

  Capture read_in_time = BuildCapture(LookTwice(), {});
  Capture unread = BuildCapture(LookTwice(), {.is_thorough = false});
  process_.Run(kMain);
  EXPECT_FALSE(is_read_later(Resolve(std::move(read_in_time), {}), kMain));
  EXPECT_TRUE(is_read_later(Resolve(std::move(unread), {}), kMain));
}

TEST_F(Resolving, NamesTheTestCaseOfAStack) {
  process_.WaitForMutex(kMain, process_.NewMutex(kWorker), "Cache_Evicts_Test::TestBody()");
  const Snapshot snapshot = Resolved();
  EXPECT_EQ(snapshot.stacks[ThreadIn(snapshot, kMain).stack.value_or(StackId{})].test,
            "Cache.Evicts");
}

TEST_F(Resolving, NamesAFutexThatTheDecodersLeftBare) {
  process_.WaitOnFutex(kMain, {process_.Allocate(4)}, {Libc("syscall"), {"g_cond_wait"}});
  Capture capture = BuildCapture(LookTwice(), {.is_thorough = false});
  EXPECT_EQ(WaitsOf(capture.snapshot, kMain), "futex");
  EXPECT_EQ(WaitsOf(Resolve(std::move(capture), {}), kMain), "condvar");
}

}  // namespace
}  // namespace waitgraph::test
