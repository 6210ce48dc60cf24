// Who holds a lock. In doubt the owner must be unknown, never wrong.
#include "tests/unit/capture/fake_ledger.h"
#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

constexpr pid_t kThird = 102;
constexpr pid_t kNobody = 77;
constexpr int kProcessSharedMutex = 128;

class RecordedLocks : public FakeProcessTest {
 protected:
  FakeProcess& WithThreeThreads() {
    process_.AddThread(kThird);
    return process_;
  }

  ledger::Object Mutex(pid_t owner) {
    return Recorded(ResourceKind::kMutex, process_.NewMutex(owner));
  }
  ledger::Object Rwlock(uint8_t mode = 0, uint32_t generation = 1) const {
    return Recorded(ResourceKind::kRwlock, rwlock_, mode, generation);
  }

  void Deadlock() {
    const ledger::Object first = Mutex(kMain);
    const ledger::Object second = Mutex(kWorker);
    ledger_.Hold(kMain, first);
    ledger_.Hold(kWorker, second);
    ledger_.Wait(kMain, second);
    ledger_.Wait(kWorker, first);
  }

  FakeLedger ledger_{WithThreeThreads()};
  const Address rwlock_ = process_.Allocate(sizeof(pthread_rwlock_t));
};

TEST_F(RecordedLocks, ProveACycleWithoutReadingAnySymbols) {
  Deadlock();
  EXPECT_TRUE(HasProvenHang(Observe({kMain}, {.is_thorough = false})));
  EXPECT_EQ(process_.symbols.times_opened(), 0);
}

TEST_F(RecordedLocks, ProveNothingIfAWaitEndedWhileOwnersWereRead) {
  Deadlock();
  const auto targets = LookTwice();
  ledger_.Wait(kWorker, Rwlock());
  EXPECT_FALSE(HasProvenHang(BuildCapture(targets, {}).snapshot));
}

TEST_F(RecordedLocks, ShowTheOutermostAcquisitionOfARecursiveLock) {
  const ledger::Object mutex = Mutex(kWorker);
  ledger_.Hold(kWorker, mutex, "Outer()");
  ledger_.Hold(kWorker, mutex, "Inner()");
  ledger_.Wait(kMain, mutex);
  const Snapshot snapshot = Resolve(BuildCapture(LookTwice(), {}), {});
  ASSERT_EQ(WaitsOf(snapshot, kMain), "mutex of 101");
  const StackId taken_at = AwaitedBy(snapshot, kMain).holds.front().stack.value_or(StackId{});
  EXPECT_EQ(snapshot.stacks[taken_at].frames.at(0).function, "Outer()");
}

TEST_F(RecordedLocks, GiveWayToAMutexsOwnerField) {
  const ledger::Object mutex = Mutex(kThird);
  ledger_.Hold(kWorker, mutex);
  ledger_.Wait(kMain, mutex);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex of 102");
  process_.SetMutex(Address{mutex.address}, 0);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex");
}

TEST_F(RecordedLocks, ServeWhereMemoryCannotBeRead) {
  Deadlock();
  auto targets = LookTwice();
  const auto unread = Target::OfLedger(process_.facts, targets[0]->ledger.value(),
                                       &machine_);  // NOLINT(bugprone-unchecked-optional-access)
  EXPECT_EQ(WaitsOf(BuildCapture({unread}, {}).snapshot, kMain), "mutex of 101");
}

TEST_F(RecordedLocks, PassToTheThreadThatForked) {
  const ledger::Object mutex = Mutex(kNobody);
  ledger_.Hold(kMain, mutex);
  ledger_.Wait(kWorker, mutex);
  EXPECT_EQ(WaitsOf(Observe(), kWorker), "mutex of 100");
}

TEST_F(RecordedLocks, ListEveryReader) {
  ledger_.Hold(kWorker, Rwlock(ledger::kShared));
  ledger_.Hold(kThird, Rwlock(ledger::kShared));
  ledger_.Wait(kMain, Rwlock());
  EXPECT_EQ(WaitsOf(Observe(), kMain), "rwlock of 101 and 102");
}

TEST_F(RecordedLocks, HaveNoOwnerIfTheHoldsContradictEachOther) {
  ledger_.Hold(kWorker, Rwlock());
  ledger_.Hold(kThird, Rwlock(ledger::kShared));
  ledger_.Wait(kMain, Rwlock());
  EXPECT_EQ(WaitsOf(Observe(), kMain), "rwlock");
}

TEST_F(RecordedLocks, AreNotConfusedWithAnEarlierLockAtTheirAddress) {
  ledger_.Hold(kWorker, Rwlock(0, 1));
  ledger_.Wait(kMain, Rwlock(0, 2));
  EXPECT_EQ(WaitsOf(Observe(), kMain), "rwlock");
  ledger_.Wait(kMain, Rwlock(0, 0));  // Read before the holder had stamped it.
  EXPECT_EQ(WaitsOf(Observe(), kMain), "rwlock of 101");
}

TEST_F(RecordedLocks, BlameAThreadThatIsGoneOnlyIfNoLiveOneGotIn) {
  ledger_.Hold(kThird, Rwlock());
  ledger_.SetState(kThird, ledger::SlotState::kLostInFork);
  process_.EndThread(kThird);
  ledger_.Wait(kMain, Rwlock());
  EXPECT_EQ(WaitsOf(Observe(), kMain), "rwlock of 102 (lost in fork)");
  ledger_.Hold(kWorker, Rwlock());
  EXPECT_EQ(WaitsOf(Observe(), kMain), "rwlock of 101");
}

TEST_F(RecordedLocks, HaveNoOwnerOnceHandedOver) {
  const ledger::Object mutex = Mutex(kWorker);
  ledger_.Hold(kWorker, mutex);
  ledger_.Wait(kMain, mutex);
  ledger_.HandOver(Rwlock());
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex of 101");
  ledger_.HandOver(mutex);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex");
}

TEST_F(RecordedLocks, AreAllDistrustedAfterTooManyHandOversAndSaySo) {
  Deadlock();
  for (size_t i = 0; i <= ledger::kHandedOverLocks; ++i) ledger_.HandOver(Rwlock());
  const Snapshot snapshot = Observe();
  EXPECT_EQ(WaitsOf(snapshot, kMain), "mutex");
  EXPECT_THAT(snapshot.blind_spots,
              testing::ElementsAre(BlindSpot{BlindSpotKind::kUntrustedOwners, "bank", kMain}));
}

TEST_F(RecordedLocks, OfAnUnknownKindLeaveABlindSpotEvenIfOnlyHeld) {
  ledger_.Hold(kWorker, Recorded(static_cast<ResourceKind>(127), rwlock_));
  EXPECT_THAT(Observe().blind_spots,
              testing::ElementsAre(BlindSpot{BlindSpotKind::kUnknownRecords, "bank", kMain}));
}

TEST_F(RecordedLocks, OfAnUnknownKindLeaveOneBlindSpot) {
  constexpr auto kFromALaterRelease = static_cast<ResourceKind>(127);
  ledger_.Wait(kMain, Recorded(kFromALaterRelease, rwlock_));
  ledger_.Wait(kWorker, Recorded(kFromALaterRelease, rwlock_));
  EXPECT_THAT(Observe().blind_spots,
              testing::ElementsAre(BlindSpot{BlindSpotKind::kUnknownRecords, "bank", kMain}));
}

TEST_F(RecordedLocks, AreAwaitedAgainAfterAConditionWait) {
  const ledger::Object mutex = Mutex(kWorker);
  ledger_.Hold(kWorker, mutex);
  ledger_.Wait(kMain, Recorded(ResourceKind::kCondvar, process_.Allocate(48)), {{"main"}}, mutex);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "condvar, mutex of 101");
}

TEST_F(RecordedLocks, AreListedWhenNobodyWaitsForThem) {
  ledger_.Hold(kWorker, Rwlock());
  const Snapshot snapshot = Observe();
  ASSERT_EQ(snapshot.resources.size(), 1);
  EXPECT_EQ(snapshot.actors[snapshot.resources.rows[0].holds.at(0).actor].tid, kWorker);
}

class OwnerFields : public FakeProcessTest {
 protected:
  static Address SharedMutex(FakeProcess& process, pid_t owner) {
    const Address mutex = process.MapShared(/*inode=*/9);
    process.SetMutex(mutex, owner, kProcessSharedMutex);
    return mutex;
  }
};

TEST_F(OwnerFields, ProveACycleUnlessAThreadWokeWhileTheyWereRead) {
  const Address first = process_.NewMutex(kMain);
  process_.WaitForMutex(kMain, process_.NewMutex(kWorker));
  process_.WaitForMutex(kWorker, first);
  const auto targets = LookTwice();
  EXPECT_TRUE(HasProvenHang(BuildCapture(targets, {}).snapshot));
  process_.WaitForMutex(kWorker, first);
  EXPECT_FALSE(HasProvenHang(BuildCapture(targets, {}).snapshot));
}

TEST_F(OwnerFields, NameAThreadThatHasExited) {
  process_.WaitForMutex(kMain, process_.NewMutex(kNobody));
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex of 77 (exited)");
}

TEST_F(OwnerFields, DoNotTakeAThreadThatHasJustStartedForOneThatHasExited) {
  process_.WaitForMutex(kMain, process_.NewMutex(kThird));
  const auto targets = LookTwice();
  process_.AddThread(kThird);
  EXPECT_EQ(WaitsOf(BuildCapture(targets, {}).snapshot, kMain), "mutex");
}

TEST_F(OwnerFields, HoldTheTidsOfTheProcesssOwnNamespace) {
  process_.threads[kWorker].inner_tid = 2;
  process_.WaitForMutex(kMain, process_.NewMutex(2));
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex of 101");
}

TEST_F(OwnerFields, AfterAForkBlameTheParentsThreadOnlyIfMainCannotBeIt) {
  machine_.Start(70, "parent").AddThread(kNobody);
  process_.facts.forked_without_exec = true;
  const Address mutex = process_.NewMutex(kNobody);
  process_.WaitForMutex(kWorker, mutex);
  EXPECT_EQ(WaitsOf(Observe(), kWorker), "mutex");
  process_.WaitForMutex(kMain, mutex);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex of 77 (lost in fork)");
}

TEST_F(OwnerFields, OfASharedMutexLeadToAnotherProcess) {
  machine_.Start(200, "peer").AddThread(201);
  process_.WaitForMutex(kMain, SharedMutex(process_, 201));
  EXPECT_EQ(WaitsOf(Observe({kMain, 200}), kMain), "mutex of 201");
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex of process 200");
  machine_.Exit(200);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex of 201 (exited)");
}

TEST_F(OwnerFields, OfASharedMutexMeanNothingInAnotherNamespace) {
  machine_.Start(200, "peer").threads[200].inner_tid = 5;
  process_.pid_namespace = 1;
  process_.facts.inner_pid = 1;
  process_.WaitForMutex(kMain, SharedMutex(process_, 5));
  EXPECT_EQ(WaitsOf(Observe({kMain, 200}), kMain), "mutex");
}

TEST_F(OwnerFields, OfASharedMutexProveNothingIfAnotherNamespaceMayHaveThatThread) {
  process_.WaitForMutex(kMain, SharedMutex(process_, kMain));
  EXPECT_TRUE(HasProvenHang(Observe()));
  machine_.horizon.has_outer_namespace = true;
  EXPECT_FALSE(HasProvenHang(Observe()));
  machine_.horizon = {};
  FakeProcess& peer = machine_.Start(200, "peer");
  peer.pid_namespace = 1;
  peer.threads[200].inner_tid = kMain;
  EXPECT_TRUE(HasProvenHang(Observe()));
  SharedMutex(peer, kMain);
  EXPECT_FALSE(HasProvenHang(Observe()));
}

TEST_F(OwnerFields, AreOfOneMutexWhereverItIsMapped) {
  FakeProcess& peer = machine_.Start(200, "peer");
  process_.WaitForMutex(kMain, SharedMutex(process_, kWorker));
  peer.WaitForMutex(200, SharedMutex(peer, kWorker));
  const Snapshot snapshot = Observe({kMain, 200});
  EXPECT_EQ(&AwaitedBy(snapshot, kMain), &AwaitedBy(snapshot, 200));
}

}  // namespace
}  // namespace waitgraph::test
