// Which threads count as having stayed in one wait, and what each is doing.
#include "libwaitgraph/capture/sampler.h"

#include <sys/syscall.h>

#include "tests/unit/capture/fake_ledger.h"
#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

using std::chrono::milliseconds;

class Sampling : public FakeProcessTest {
 protected:
  ThreadState LookAtMain() { return sampler_.Look(kMain).value()->threads.front(); }

  Sampler sampler_{machine_};
  const Address mutex_ = process_.NewMutex(kWorker);
};

TEST_F(Sampling, SettlesAThreadAtItsSecondLookAndTimesItsWait) {
  process_.WaitForMutex(kMain, mutex_);
  EXPECT_FALSE(LookAtMain().is_settled);
  machine_.Advance(milliseconds(30));
  EXPECT_TRUE(LookAtMain().is_settled);
  machine_.Advance(milliseconds(40));
  EXPECT_EQ(LookAtMain().waited_ms, 70);
}

TEST_F(Sampling, TakesTheSameCallAfterAWakeForANewWait) {
  process_.WaitForMutex(kMain, mutex_);
  LookAtMain();
  process_.WaitForMutex(kMain, mutex_);
  const ThreadState thread = LookAtMain();
  EXPECT_TRUE(thread.has_woken);
  EXPECT_FALSE(thread.is_settled);
}

TEST_F(Sampling, GoesByTheLedgersNumberForAWaitEvenIfTheThreadWasRoused) {
  FakeLedger ledger(process_);
  ledger.Wait(kMain, Recorded(ResourceKind::kMutex, mutex_));
  LookAtMain();
  ++process_.threads[kMain].sleeps;
  EXPECT_TRUE(LookAtMain().is_settled);
  ledger.Wait(kMain, Recorded(ResourceKind::kMutex, mutex_));
  EXPECT_FALSE(LookAtMain().is_settled);
}

TEST_F(Sampling, DisbelievesARecordedWaitOfAThreadThatIsElsewhere) {
  FakeLedger ledger(process_);
  ledger.Wait(kMain, Recorded(ResourceKind::kMutex, mutex_));
  EXPECT_NE(RecordedWait(LookAtMain()), nullptr);
  process_.Read(kMain, 0);
  EXPECT_EQ(RecordedWait(LookAtMain()), nullptr);
  process_.Run(kMain);
  EXPECT_EQ(RecordedWait(LookAtMain()), nullptr);
}

TEST_F(Sampling, DisbelievesARecordedWaitOfAThreadThatIsHaltedInUserCode) {
  FakeLedger ledger(process_);
  for (const ResourceKind kind : {ResourceKind::kOpenMpLock, ResourceKind::kCustomLock}) {
    ledger.Wait(kMain, Recorded(kind, mutex_));
    ThreadFacts& thread = process_.threads[kMain];
    thread.state = RunState::kStopped;
    EXPECT_NE(RecordedWait(LookAtMain()), nullptr);
    thread.call.reset();
    EXPECT_EQ(RecordedWait(LookAtMain()), nullptr);
    thread.state = RunState::kSleeping;  // As in a frozen cgroup.
    EXPECT_EQ(RecordedWait(LookAtMain()), nullptr);
  }
}

TEST_F(Sampling, StartsAfreshWithAForgottenProcess) {
  process_.WaitForMutex(kMain, mutex_);
  LookAtMain();
  sampler_.Forget(kMain);
  EXPECT_FALSE(LookAtMain().is_settled);
}

TEST_F(Sampling, LeavesALedgerAloneThatIsAnotherProcesses) {
  const FakeLedger parents(process_);
  process_.facts.inner_pid = kMain + 50;
  EXPECT_FALSE(sampler_.Look(kMain).value()->ledger);
}

TEST_F(Sampling, TellsWhatCouldEndEachSleep) {
  const auto activity = [&] { return ThreadIn(Observe(), kMain).activity; };
  EXPECT_EQ(activity(), Activity::kRunning);
  process_.Read(kMain, 0);
  EXPECT_EQ(activity(), Activity::kInput);
  process_.Sleep(kMain, {SYS_clock_nanosleep});
  EXPECT_EQ(activity(), Activity::kTimer);
  process_.WaitOnFutex(kMain, {.word = mutex_}, {{"main"}});
  EXPECT_EQ(activity(), Activity::kBlocked);
  process_.WaitOnFutex(kMain, {.word = mutex_, .has_timeout = true}, {{"main"}});
  EXPECT_EQ(activity(), Activity::kTimer);
  process_.WaitOnFutex(kMain, {.word = process_.MapShared(1)}, {{"main"}});
  EXPECT_EQ(activity(), Activity::kInput);
}

}  // namespace
}  // namespace waitgraph::test
