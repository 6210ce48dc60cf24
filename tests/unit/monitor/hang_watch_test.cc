#include "libwaitgraph/monitor/hang_watch.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/syscall.h>

#include <csignal>

#include "tests/unit/monitor/set_clock.h"

namespace waitgraph::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

// Far from the pid of this test, which the tree leaves out.
constexpr pid_t kBank = 4'000'100;
constexpr pid_t kTeller = kBank + 1;
constexpr pid_t kHeartbeat = kBank + 2;
constexpr pid_t kChild = 4'000'200;
constexpr pid_t kOutsider = 4'000'300;

class HangWatchTest : public testing::Test {
 protected:
  // A forked process is not expected to send a ledger.
  FakeProcess& Start(pid_t pid, const std::string& name, pid_t parent = 0) {
    FakeProcess& process = machine_.Start(pid, name, parent);
    process.facts.forked_without_exec = true;
    return process;
  }

  void Deadlock() {
    bank_.AddThread(kTeller, "teller");
    bank_.WaitForMutex(kBank, bank_.NewMutex(kTeller, "audit_mu"));
    bank_.WaitForMutex(kTeller, bank_.NewMutex(kBank, "ledger_mu"));
  }

  void DeadlockBesideAThread() {
    Deadlock();
    bank_.AddThread(kHeartbeat, "heartbeat");
  }

  // The parent waits for a child that has filled their pipe.
  void DeadlockOnAPipe() {
    FakeProcess& child = Start(kChild, "child", kBank);
    bank_.files[3] = {"pipe:[1]", Direction::kIn};
    child.files[3] = {"pipe:[1]", Direction::kOut};
    child.Write(kChild, 3);
    bank_.WaitForChild(kBank);
  }

  // An alarm could end it.
  void SeemToDeadlock() {
    DeadlockOnAPipe();
    bank_.Catch(SIGALRM);
  }

  template <typename Action>
  auto Recording(Action action) {
    testing::internal::CaptureStderr();
    auto result = action();
    printed_ += testing::internal::GetCapturedStderr();
    return result;
  }

  // Also whenever a look is due before that.
  std::set<pid_t> LookAfter(Duration time) {
    std::set<pid_t> condemned;
    for (Duration gap = Gap(); gap > 0ms && gap < time; time -= gap, gap = Gap())
      condemned.merge(LookOnlyAfter(gap));
    condemned.merge(LookOnlyAfter(time));
    return condemned;
  }

  std::set<pid_t> LookOnlyAfter(Duration time) {
    machine_.Advance(time);
    const std::vector<pid_t> pids = Recording([&] { return watch_.Look(); });
    return {pids.begin(), pids.end()};
  }

  // A wait counts only at the second look.
  std::set<pid_t> Sight() {
    EXPECT_THAT(LookAfter(0ms), IsEmpty());
    return LookAfter(30ms);
  }

  std::vector<pid_t> TimeOut() {
    return Recording([&] { return watch_.LookAtTimeout(60s); });
  }

  std::vector<FindingKind> Findings() {
    std::vector<FindingKind> kinds;
    for (const Finding& finding : reporter_.Merged().findings) kinds.push_back(finding.kind);
    return kinds;
  }

  Duration Gap() { return watch_.schedule().next() - clock_.Now(); }

  FakeMachine machine_;
  FakeProcess& bank_ = Start(kBank, "bank");
  SetClock clock_{machine_};
  DiagnoseOptions options_;
  WatchedProcesses watched_;
  Reporter reporter_{options_, OutputFiles()};
  Database database_{options_};
  const Pipeline pipeline_{ResolveOptions()};
  ProcessTree tree_{machine_, clock_, watched_, kBank, reporter_};
  HangWatch watch_{clock_, tree_, database_, pipeline_, options_.triage, reporter_, 5s};
  std::string printed_;
};

TEST_F(HangWatchTest, CondemnsAProvenCycleAtOnceAndOnlyOnce) {
  Deadlock();
  EXPECT_THAT(Sight(), ElementsAre(kBank));
  EXPECT_THAT(std::exchange(printed_, ""), HasSubstr("waitgraph: deadlock between 2 threads"));
  EXPECT_THAT(LookAfter(10s), IsEmpty());
  EXPECT_THAT(printed_, IsEmpty());
  EXPECT_EQ(reporter_.Merged().findings.at(0).count, 1U);
}

TEST_F(HangWatchTest, ReturnsBetweenSlowChecksAndEndsNobodyBeforeAllAreReported) {
  Deadlock();
  FakeProcess& child = Start(kChild, "child", kBank);
  child.WaitForMutex(kChild, child.NewMutex(kChild, "own_mu"));
  LookOnlyAfter(0ms);
  clock_.SetCostOfALook(1s);
  EXPECT_THAT(LookOnlyAfter(30ms), IsEmpty());
  EXPECT_EQ(reporter_.Merged().findings.at(0).count, 1U);
  EXPECT_THAT(LookOnlyAfter(Gap()), ElementsAre(kBank, kChild));
  EXPECT_EQ(reporter_.Merged().findings.at(0).count, 2U);
}

TEST_F(HangWatchTest, PrintsAProofAtOnceButGivesItGraceIfAThreadCouldAct) {
  DeadlockBesideAThread();
  EXPECT_THAT(Sight(), IsEmpty());
  EXPECT_THAT(std::exchange(printed_, ""), HasSubstr("waitgraph: deadlock between 2 threads"));
  EXPECT_THAT(LookAfter(4999ms), IsEmpty());
  EXPECT_THAT(LookAfter(1ms), ElementsAre(kBank));
  EXPECT_THAT(printed_, IsEmpty());
  EXPECT_EQ(reporter_.Merged().findings.at(0).count, 1U);
}

TEST_F(HangWatchTest, CutsTheGraceShortOnceOnlyAStuckThreadCouldWakeTheRest) {
  DeadlockBesideAThread();
  Sight();
  bank_.WaitOnFutex(kHeartbeat, {.word = bank_.Allocate(4), .is_private = true}, {{"main"}});
  EXPECT_THAT(Sight(), ElementsAre(kBank));
}

TEST_F(HangWatchTest, GivesGraceForAHandlerUnlessEveryThreadBlocksIt) {
  Deadlock();
  bank_.Catch(SIGTERM);
  bank_.threads[kBank].blocked_signals = SignalBit(SIGTERM);
  EXPECT_THAT(Sight(), IsEmpty());
  bank_.threads[kTeller].blocked_signals = SignalBit(SIGTERM);
  EXPECT_THAT(LookAfter(1ms), ElementsAre(kBank));
}

TEST_F(HangWatchTest, GivesGraceForATimerButNotForHandlersThatNeedPrompting) {
  Deadlock();
  for (const int signal : {SIGSEGV, SIGPIPE, SIGCHLD, 33}) bank_.Catch(signal);
  bank_.facts.timer_signals = SignalBit(SIGALRM);
  EXPECT_THAT(Sight(), IsEmpty());
  bank_.facts.timer_signals = 0;
  EXPECT_THAT(LookAfter(1ms), ElementsAre(kBank));
}

TEST_F(HangWatchTest, WithdrawsAProofThatIsLostWhileItsThreadsSleepOn) {
  bank_.AddThread(kTeller, "teller");
  const Address mutex = bank_.NewMutex(kBank, "ledger_mu");
  bank_.WaitForMutex(kBank, mutex);
  Sight();
  EXPECT_THAT(Findings(), ElementsAre(FindingKind::kDeadlock));
  bank_.SetMutex(mutex, kTeller);
  EXPECT_THAT(LookAfter(10s), IsEmpty());
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(HangWatchTest, CountsNoTimeWhileTheProcessOrTheMonitorIsHalted) {
  DeadlockBesideAThread();
  Sight();
  bank_.threads[kHeartbeat].state = RunState::kStopped;
  EXPECT_THAT(LookAfter(10s), IsEmpty());
  bank_.Run(kHeartbeat);
  bank_.is_frozen = true;
  EXPECT_THAT(LookAfter(10s), IsEmpty());
  bank_.is_frozen = false;
  LookAfter(1ms);
  EXPECT_THAT(LookOnlyAfter(1h), IsEmpty());
  EXPECT_THAT(LookAfter(4500ms), IsEmpty());
  EXPECT_THAT(LookAfter(500ms), ElementsAre(kBank));
}

TEST_F(HangWatchTest, OnlySuspectsACycleWhoseOtherEndMayBeUnseen) {
  DeadlockOnAPipe();
  Start(kOutsider, "setuid", kChild).is_denied = true;
  Sight();
  LookAfter(1999ms);
  EXPECT_THAT(printed_, IsEmpty());
  EXPECT_THAT(LookAfter(10s), IsEmpty());
  EXPECT_THAT(printed_, HasSubstr("suspected deadlock"));
  TimeOut();
  ASSERT_THAT(Findings(), ElementsAre(FindingKind::kDeadlock));
  EXPECT_EQ(reporter_.Merged().findings[0].count, 1U);
}

TEST_F(HangWatchTest, NotesAFailedReadAtItsSecondLook) {
  bank_.gaps = {{.kind = BlindSpotKind::kNoSystemCalls, .name = "bank", .pid = kBank}};
  LookAfter(0ms);
  EXPECT_THAT(printed_, IsEmpty());
  LookAfter(30ms);
  EXPECT_THAT(printed_, HasSubstr("the system calls of"));
}

TEST_F(HangWatchTest, NotesThatChildrenCannotBeListed) {
  DeadlockOnAPipe();
  machine_.lists_children = false;
  EXPECT_THAT(Sight(), IsEmpty());
  EXPECT_THAT(printed_, HasSubstr("could not read children"));
}

TEST_F(HangWatchTest, ProvesNothingWithoutFdinfoAndSaysSo) {
  DeadlockOnAPipe();
  machine_.reads_fdinfo = false;
  Sight();
  EXPECT_THAT(LookAfter(10s), IsEmpty());
  EXPECT_THAT(printed_, HasSubstr("could not read fdinfo"));
  EXPECT_THAT(printed_, HasSubstr("suspected deadlock"));
}

TEST_F(HangWatchTest, CondemnsOnlyTheProcessesInTheCycle) {
  Deadlock();
  Start(kChild, "bystander", kBank);
  EXPECT_THAT(Sight(), ElementsAre(kBank));
}

TEST_F(HangWatchTest, DoesNotReportAgainWhenAThreadIsRousedInTheSameWait) {
  Deadlock();
  Sight();
  ++bank_.threads[kTeller].sleeps;
  EXPECT_THAT(LookAfter(140ms), IsEmpty());
  EXPECT_THAT(LookAfter(140ms), IsEmpty());
  EXPECT_EQ(reporter_.Merged().findings.at(0).count, 1U);
}

TEST_F(HangWatchTest, PrintsASuspicionAfterTwoSecondsAndEndsNobody) {
  SeemToDeadlock();
  Sight();
  LookAfter(1999ms);
  EXPECT_THAT(printed_, IsEmpty());
  EXPECT_THAT(LookAfter(1ms), IsEmpty());
  EXPECT_THAT(std::exchange(printed_, ""), HasSubstr("suspected deadlock"));
  EXPECT_THAT(LookAfter(10s), IsEmpty());
  EXPECT_THAT(printed_, IsEmpty());
  EXPECT_THAT(bank_.stopped_threads, IsEmpty());
}

TEST_F(HangWatchTest, CondemnsAnInferredCycleAfterTwoSecondsIfNothingCanRun) {
  bank_.AddThread(kTeller, "teller");
  bank_.WaitOnFutex(kBank, {.word = bank_.Allocate(4), .is_private = true}, {{"main"}});
  bank_.WaitForMutex(kTeller, bank_.NewMutex(kBank, "ledger_mu"));
  EXPECT_THAT(Sight(), IsEmpty());
  EXPECT_THAT(LookAfter(1999ms), IsEmpty());
  EXPECT_THAT(LookAfter(1ms), ElementsAre(kBank));
}

TEST_F(HangWatchTest, ForgetsAYoungSuspicionThatDissolves) {
  SeemToDeadlock();
  Sight();
  bank_.Run(kBank);
  LookAfter(1s);
  bank_.WaitForChild(kBank);
  Sight();
  LookAfter(1999ms);
  EXPECT_THAT(printed_, IsEmpty());
}

TEST_F(HangWatchTest, WithdrawsASuspicionWhenTheThreadsGoOn) {
  SeemToDeadlock();
  Sight();
  LookAfter(2s);
  EXPECT_THAT(Findings(), ElementsAre(FindingKind::kDeadlock));
  bank_.Run(kBank);
  LookAfter(140ms);
  EXPECT_THAT(printed_, HasSubstr("withdrawn, as the threads have gone on: suspected deadlock"));
  EXPECT_THAT(Findings(), IsEmpty());
}

TEST_F(HangWatchTest, ClosesOnlyTheSuspicionsOfTheProcessThatHasEnded) {
  SeemToDeadlock();
  Sight();
  LookAfter(2s);
  const auto findings_after_end_of = [&](pid_t pid) {
    return Recording([&] {
      watch_.CloseSuspicions(pid);
      return Findings();
    });
  };
  EXPECT_THAT(findings_after_end_of(kOutsider), ElementsAre(FindingKind::kDeadlock));
  // With no ledger, nothing shows that it stood to the end.
  EXPECT_THAT(findings_after_end_of(kChild), IsEmpty());
}

TEST_F(HangWatchTest, ChecksARefutedCycleAgainEveryTwoSeconds) {
  DeadlockOnAPipe();
  Start(kOutsider, "outsider").files[3] = {"pipe:[1]", Direction::kIn};
  EXPECT_THAT(Sight(), IsEmpty());
  EXPECT_THAT(LookAfter(2s), IsEmpty());
  machine_.Exit(kOutsider);
  EXPECT_THAT(LookAfter(1999ms), IsEmpty());
  EXPECT_THAT(printed_, IsEmpty());
  EXPECT_THAT(LookAfter(1ms), ElementsAre(kBank, kChild));
}

TEST_F(HangWatchTest, LeavesASuppressedCycleToTheTimeout) {
  options_.triage.suppressions = {{"deadlock", "audit_mu"}};
  Deadlock();
  EXPECT_THAT(Sight(), IsEmpty());
  EXPECT_THAT(LookAfter(10s), IsEmpty());
  EXPECT_THAT(TimeOut(), ElementsAre(kBank));
  EXPECT_THAT(printed_, IsEmpty());
  EXPECT_EQ(reporter_.Merged().suppressions.at(0).count, 1U);
}

TEST_F(HangWatchTest, ReportsAStallOfTheWholeTreeAtTheTimeout) {
  Start(kChild, "child", kBank);
  Start(kOutsider, "outsider");
  EXPECT_THAT(TimeOut(), UnorderedElementsAre(kBank, kChild));
  EXPECT_THAT(Findings(), ElementsAre(FindingKind::kStall));
  EXPECT_THAT(printed_, HasSubstr(" after 60 s: "));
}

TEST_F(HangWatchTest, LooksAgainAtTheTimeoutIfItCatchesASleeperAwake) {
  const SystemCall nap{SYS_nanosleep};
  bank_.Sleep(kBank, nap);
  int sleeps = 0;
  clock_.DuringEachSleep([&] { ++sleeps == 1 ? bank_.Run(kBank) : bank_.Sleep(kBank, nap); });
  TimeOut();
  EXPECT_EQ(sleeps, 2);
  EXPECT_NE(reporter_.Merged().snapshot.actors.rows.at(0).activity, Activity::kRunning);
}

TEST_F(HangWatchTest, DoesNotPutOffTheTimeoutForAThreadThatNeverSleeps) {
  int sleeps = 0;
  clock_.DuringEachSleep([&] { ++sleeps; });
  TimeOut();
  EXPECT_EQ(sleeps, 1);
}

TEST_F(HangWatchTest, ReportsAYoungSuspicionAtTheTimeout) {
  SeemToDeadlock();
  Sight();
  TimeOut();
  EXPECT_THAT(Findings(), ElementsAre(FindingKind::kDeadlock));
}

TEST_F(HangWatchTest, KeepsAReportedSuspicionAtTheTimeoutAndCountsItOnce) {
  SeemToDeadlock();
  Sight();
  LookAfter(2s);
  TimeOut();
  EXPECT_THAT(printed_, Not(HasSubstr("withdrawn")));
  ASSERT_THAT(Findings(), ElementsAre(FindingKind::kDeadlock));
  EXPECT_EQ(reporter_.Merged().findings[0].count, 1U);
}

TEST_F(HangWatchTest, NotesAProgramThatHasSentNoLedgerForASecond) {
  bank_.facts.forked_without_exec = false;
  LookAfter(0ms);
  LookAfter(999ms);
  EXPECT_FALSE(tree_.IsKnownToLackShim(kBank));
  LookAfter(1ms);
  EXPECT_THAT(printed_, HasSubstr("bank sent no ledger"));
}

TEST_F(HangWatchTest, LooksAsRarelyAsKeepsItCheap) {
  EXPECT_EQ(Gap(), 100ms);
  LookAfter(100ms);
  EXPECT_EQ(Gap(), 140ms);
  clock_.SetCostOfALook(10ms);
  LookAfter(140ms);
  EXPECT_EQ(Gap(), 2500ms);
}

TEST_F(HangWatchTest, LooksMoreOftenUntilAHangIsDecided) {
  clock_.SetCostOfALook(10ms);
  SeemToDeadlock();
  Sight();
  EXPECT_EQ(Gap(), 200ms);
  LookAfter(2s);
  EXPECT_EQ(Gap(), 200ms);
  bank_.Run(kBank);
  LookAfter(200ms);
  EXPECT_EQ(Gap(), 2500ms);
}

TEST_F(HangWatchTest, AnAlertBringsTwoLooksButNoSoonerThanTheyCost) {
  watch_.schedule().Alert();
  EXPECT_EQ(Gap(), 0ms);
  LookAfter(0ms);
  EXPECT_EQ(Gap(), 30ms);
  clock_.SetCostOfALook(50ms);
  LookAfter(30ms);
  EXPECT_EQ(Gap(), 12'500ms);
  watch_.schedule().Alert();
  EXPECT_EQ(Gap(), 50ms);
}

TEST_F(HangWatchTest, ATreeAtRestIsLookedAtOnceAndMustRestTwiceAsLongTheNextTime) {
  clock_.SetCostOfALook(100ms);
  const auto gap_after_rest = [&](Duration rest) {
    clock_.Sleep(rest);
    watch_.schedule().NoteRest(/*has_any_process_run=*/false);
    return Gap();
  };
  LookAfter(0ms);
  watch_.schedule().NoteRest(/*has_any_process_run=*/true);
  EXPECT_GT(gap_after_rest(900ms), 10s);
  EXPECT_EQ(gap_after_rest(100ms), 0ms);
  LookAfter(0ms);
  LookAfter(100ms);
  EXPECT_GT(gap_after_rest(5s), 10s);
  watch_.schedule().NoteRest(/*has_any_process_run=*/true);
  EXPECT_GT(gap_after_rest(1s), 10s);
  EXPECT_EQ(gap_after_rest(1s), 0ms);
}

TEST_F(HangWatchTest, ANudgeTakesATwentiethOfACoreAtMost) {
  clock_.SetCostOfALook(10ms);
  LookAfter(0ms);
  watch_.schedule().Nudge();
  EXPECT_EQ(Gap(), 200ms);
}

TEST_F(HangWatchTest, HasJudgedAfterTwoLooksAtWaitsThatAreOldEnough) {
  const Instant since = clock_.Now();
  LookAfter(149ms);
  LookAfter(1ms);
  EXPECT_FALSE(watch_.HasJudged(since));
  LookAfter(30ms);
  EXPECT_TRUE(watch_.HasJudged(since));
}

TEST_F(HangWatchTest, HasNotJudgedWhileASuspicionIsUnprinted) {
  const Instant since = clock_.Now();
  SeemToDeadlock();
  Sight();
  LookAfter(1s);
  LookAfter(999ms);
  EXPECT_FALSE(watch_.HasJudged(since));
  LookAfter(1ms);
  EXPECT_TRUE(watch_.HasJudged(since));
}

}  // namespace
}  // namespace waitgraph::test
