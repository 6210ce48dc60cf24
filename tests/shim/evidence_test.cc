// Each kind of evidence, told directly what the hooks would tell it.
#include "interpose/core/arena.h"
#include "interpose/core/holds.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/joins.h"
#include "interpose/evidence/lock_history.h"
#include "interpose/evidence/loops.h"
#include "interpose/evidence/posts.h"
#include "interpose/evidence/queues.h"
#include "interpose/evidence/reactors.h"
#include "interpose/evidence/served_queues.h"
#include "interpose/evidence/wakes.h"
#include "tests/shim/fixture.h"

namespace waitgraph::shim {
namespace {

constexpr uint64_t kCondition = 0xc0;
constexpr uint64_t kLoopSp = 0x2000;
constexpr Caller kInLoop = CallerAt(0x100, kLoopSp);
constexpr Caller kInTask = CallerAt(0x100, kLoopSp - 0x100);

ledger::Object QueueAt(uint64_t address) { return QueueBehind(address, 1); }

Addresses Posted() {
  const Recording recording;
  Addresses posted;
  for (const Touch& post : RecentPosts(recording)) {
    if (post.queue.kind != ledger::Kind::kNone) posted.push_back(post.queue.address);
  }
  return posted;
}

const ledger::Incident* NewestIncident() { return At<ledger::Incident>(LedgerRoot().incidents); }

using RecentPostsOfAThread = WithLedger;

TEST_F(RecentPostsOfAThread, AreTheNewestQueuesWithTheirEarliestTickets) {
  uint32_t ticket = 0;
  for (const uint64_t queue : {1U, 2U, 3U, 4U, 4U})
    NotePost(Recording(), {QueueAt(queue), ++ticket});
  EXPECT_EQ(Posted(), (Addresses{4, 3, 2}));
  EXPECT_EQ(RecentPosts(Recording())[0].ticket, 4U);
  RunThread([] { EXPECT_EQ(Posted(), Addresses{}); });
}

TEST_F(RecentPostsOfAThread, CountTowardsOneWaitHoweverOftenItIsMade) {
  const Recording recording;
  NotePost(recording, {QueueAt(1), 1});
  ASSERT_NE(ClaimPosts(recording, 0x30), nullptr);
  const WaitTargets* again = ClaimPosts(recording, 0x30);
  ASSERT_NE(again, nullptr);
  EXPECT_EQ(again->front().address, 1U);
  EXPECT_EQ(ClaimPosts(recording, 0x40), nullptr);
}

using Loops = WithLedger;

TEST_F(Loops, CountARoutinePostToTheirOwnOnlyIfItsLibraryWaits) {
  const Caller here = CallerAt(AsWord(&Posted));
  RecordLoopTurn(QueueAt(1));
  RecordLoopPost(QueueAt(1), OwnLoop::kRunsAtOnce, here);
  EXPECT_EQ(Posted(), Addresses{});
  RecordLoopPost(QueueAt(1), OwnLoop::kCountsInLibrary, here);
  EXPECT_EQ(ClaimPosts(Recording(), 0x30, /*pc=*/1), nullptr);
  RecordLoopPost(QueueAt(1), OwnLoop::kCountsInLibrary, here);
  EXPECT_NE(ClaimPosts(Recording(), 0x30, here.pc), nullptr);
}

class QueueGuesses : public WithLedger {
 protected:
  static constexpr uint64_t kQueue = 0x10;
  static constexpr uint64_t kReply = 0x20;

  // Of a mutex that this thread was the first to take.
  static Marks OwnMarks() { return {WithGeneration(thread_state.next_stamp, 1), 0}; }

  static const WaitTargets* Park(uint64_t mutex, Marks& marks) {
    Take(LockAt(mutex), kInLoop);
    const WaitTargets* called = NotePark(Recording(), kCondition, thread_state.top[-1], marks);
    Drop(mutex);
    return called;
  }

  Marks queue_ = OwnMarks();
};

TEST_F(QueueGuesses, TakeAThreadThatIdlesWithAMutexForItsServer) {
  EXPECT_FALSE(MayGuardQueue(&queue_));
  EXPECT_EQ(Park(kQueue, queue_), nullptr);
  EXPECT_TRUE(MayGuardQueue(&queue_));
  EXPECT_EQ(CurrentExecutor(Recording()).address, kQueue);
  EXPECT_EQ(FindServer(Recording(), QueueAt(kQueue)), thread_state.slot);
}

TEST_F(QueueGuesses, TellAServersTakeFromItsPostByTheDepthOfItsStack) {
  Park(kQueue, queue_);
  NoteQueueTouch(Recording(), LockAt(kQueue), queue_, kInTask);
  EXPECT_EQ(Posted(), Addresses{kQueue});
  NoteQueueTouch(Recording(), LockAt(kQueue), queue_, kInLoop);
  EXPECT_EQ(Posted(), Addresses{});
  EXPECT_EQ(CurrentTake(Recording()).ticket, 2U);
}

TEST_F(QueueGuesses, TakeAWaitOnANewMutexAfterAPostForACall) {
  RunThread([&] { Park(kQueue, queue_); });
  NoteQueueTouch(Recording(), LockAt(kQueue), queue_, kInLoop);
  Marks reply = OwnMarks();
  const WaitTargets* called = Park(kReply, reply);
  ASSERT_NE(called, nullptr);
  EXPECT_EQ(called->front().address, kQueue);
  EXPECT_EQ(reply.stamp & kIdledOn, 0U);
}

TEST_F(QueueGuesses, TakeAWaitOnAnotherThreadsMutexForIdling) {
  Marks others{};
  RunThread([&] { others = OwnMarks(); });
  NotePost(Recording(), {QueueAt(kQueue), 1});
  EXPECT_EQ(Park(kReply, others), nullptr);
  EXPECT_EQ(Posted(), Addresses{});
}

TEST_F(QueueGuesses, SeeNoServerUnderAnotherLock) {
  Take(LockAt(1));
  Park(kQueue, queue_);
  EXPECT_FALSE(MayGuardQueue(&queue_));
  EXPECT_EQ(FindServedQueue(Recording(), QueueAt(kQueue)), nullptr);
}

TEST_F(QueueGuesses, ForgetAQueueWithItsConditionVariable) {
  Park(kQueue, queue_);
  NoteCondvarDestroyed(Recording(), kCondition);
  EXPECT_EQ(FindServedQueue(Recording(), QueueAt(kQueue)), nullptr);
  EXPECT_EQ(CurrentExecutor(Recording()).kind, ledger::Kind::kNone);
}

TEST_F(QueueGuesses, KeepTheQueueThatIsWaitedOnMostWhenThereAreTooMany) {
  const Recording recording;
  NoteIdling(recording, QueueAt(kQueue), 0);
  NoteIdling(recording, QueueAt(kQueue), 0);
  for (uint64_t other = 100; other < 120; ++other) NoteIdling(recording, QueueAt(other), 0);
  EXPECT_NE(FindServedQueue(recording, QueueAt(kQueue)), nullptr);
}

class Reactors : public QueueGuesses {
 protected:
  static void Sleep() {
    Take(LockAt(kQueue), kInLoop);
    Drop(kQueue);
    NoteReactorSleep(Recording());
  }
};

TEST_F(Reactors, AreWatchedUntilTheyHaveTheirMutexBack) {
  Sleep();
  Sleep();
  NoteReactorRelock(Recording(), LockAt(1), nullptr, kInLoop);
  EXPECT_TRUE(IsWatched());
  NoteReactorRelock(Recording(), LockAt(kQueue), &queue_, kInLoop);
  EXPECT_TRUE(MayGuardQueue(&queue_));
  EXPECT_FALSE(IsWatched());
}

TEST_F(Reactors, AreGivenUpAfterTwoOtherMutexes) {
  Sleep();
  NoteReactorRelock(Recording(), LockAt(1), nullptr, kInLoop);
  NoteReactorRelock(Recording(), LockAt(2), nullptr, kInLoop);
  EXPECT_FALSE(IsWatched());
  NoteReactorRelock(Recording(), LockAt(kQueue), &queue_, kInLoop);
  EXPECT_FALSE(MayGuardQueue(&queue_));
}

TEST_F(Reactors, NeverSleepUnderALock) {
  Take(LockAt(1));
  Sleep();
  EXPECT_FALSE(IsWatched());
}

TEST_F(Reactors, ArePostedToByAnInterruptUnderTheirMutex) {
  NoteReactorInterrupt(Recording());
  EXPECT_EQ(Posted(), Addresses{});
  Take(LockAt(kQueue));
  NoteReactorInterrupt(Recording());
  EXPECT_EQ(Posted(), Addresses{kQueue});
}

class Wakes : public WithLedger {
 protected:
  // The post has ticket 5.
  static void WaitForWorkerThatTook(const Touch& take) {
    NotePost(Recording(), {QueueAt(1), 5});
    RunThread([&] {
      const Recording recording;
      NoteTake(recording, take);
      NoteWake(recording, 0x30, kCaller);
    });
    ConfirmCall(Recording(), {.object = ObjectAt(At<void>(0x30), ledger::Kind::kFutex)}, kCaller);
  }
};

TEST_F(Wakes, ConfirmACallWithTheLocksHeldAcrossIt) {
  Take(LockAt(9));
  WaitForWorkerThatTook({QueueAt(1), 6});
  ASSERT_NE(NewestIncident(), nullptr);
  EXPECT_EQ(NewestIncident()->type, IncidentKind::kSyncCall);
  EXPECT_EQ(NewestIncident()->target.object.address, 1U);
  EXPECT_EQ(NewestIncident()->held_count, 1U);
}

TEST_F(Wakes, ConfirmNothingFromAnEarlierTaskOrAnotherQueue) {
  WaitForWorkerThatTook({QueueAt(1), 4});
  WaitForWorkerThatTook({QueueAt(2), 6});
  EXPECT_EQ(NewestIncident(), nullptr);
}

TEST_F(Wakes, TakeACallBackWhenItsWaiterWakesTheSameAddress) {
  Take(LockAt(9));
  WaitForWorkerThatTook({QueueAt(1), 6});
  WaitForWorkerThatTook({QueueAt(1), 6});
  NoteWake(Recording(), 0x40, kCaller);
  EXPECT_EQ(NewestIncident()->count, 2U);
  NoteWake(Recording(), 0x30, kCaller);
  EXPECT_EQ(NewestIncident()->count, 0U);
}

TEST_F(Wakes, KeepACallWhoseAddressMayHaveBeenUsedAgain) {
  const std::function<void()> ends[] = {[] { Drop(9); }, [] { ForgetWake(Recording(), 0x30); },
                                        [] {
                                          NoteTake(Recording(), {QueueAt(2), 1});
                                        }};
  uint64_t count = 0;
  for (const auto& end : ends) {
    if (Held().empty()) Take(LockAt(9));
    WaitForWorkerThatTook({QueueAt(1), 6});
    end();
    NoteWake(Recording(), 0x30, kCaller);
    EXPECT_EQ(NewestIncident()->count, ++count);
  }
}

TEST_F(Wakes, SayWhetherAnyoneWasWaiting) {
  const ledger::Wake& wake = LedgerRoot().wakes[ledger::WakeCell(kCondition)];
  NoteWaiterArrives(kCondition);
  NoteWake(Recording(), kCondition, kCaller);
  EXPECT_EQ(wake.had_waiters, 1U);
  NoteWaiterLeaves(kCondition);
  NoteWake(Recording(), kCondition, kCaller);
  EXPECT_EQ(wake.had_waiters, 0U);
  EXPECT_EQ(wake.checksum, ledger::WakeChecksum(wake));
}

class Joins : public WithLedger {
 protected:
  static void Remember(const ledger::Object& lock) {
    Take(lock);
    RememberTaken(Recording(), thread_state.top[-1]);
    Drop(lock.address);
  }

  static bool IsHazard(const ledger::Object& held, const std::function<void()>& worker) {
    const ledger::Incident* before = NewestIncident();
    const ThreadSlot& joined = RunThread(worker);
    Take(held);
    NoteJoined(Recording(), joined, CallerAt(AsWord(before)));
    Drop(held.address);
    return NewestIncident() != before;
  }
};

TEST_F(Joins, AreAHazardUnderALockThatTheirThreadTook) {
  EXPECT_TRUE(IsHazard(LockAt(1), [] { Remember(LockAt(1)); }));
  EXPECT_EQ(NewestIncident()->type, IncidentKind::kJoinUnderLock);
  // This one gets the same slot.
  EXPECT_FALSE(IsHazard(LockAt(1), [] { Remember(LockAt(2)); }));
}

TEST_F(Joins, KnowTheFirstOfAFewLocksOfTheirThreadHoweverFarApartThoseLie) {
  constexpr uint64_t kFirst = 0x4040a0;
  for (uint64_t distance = 8; distance <= 1024; distance += 8) {
    const auto take_four = [distance] {
      for (uint64_t i = 0; i < 4; ++i) Remember(LockAt(kFirst + i * distance));
    };
    const ThreadSlot& worker = RunThread(take_four);
    EXPECT_NE(FindTakenLock(worker, LockAt(kFirst)), nullptr) << distance;
  }
}

TEST_F(Joins, AreNoHazardIfTheirThreadCouldNotHaveBlocked) {
  EXPECT_FALSE(IsHazard(LockAt(1), [] { Remember(LockAt(1, ledger::kGivesUp)); }));
  EXPECT_FALSE(IsHazard(LockAt(1, ledger::kShared), [] { Remember(LockAt(1, ledger::kShared)); }));
}

TEST_F(Joins, AreNoHazardIfTheirThreadsLastUseOfTheLockWasToSignal) {
  const auto announce_end = [] {
    Remember(LockAt(1));
    NoteSignalUnderLock(Recording());
  };
  EXPECT_FALSE(IsHazard(LockAt(1), announce_end));
  EXPECT_TRUE(IsHazard(LockAt(1), [&] {
    announce_end();
    NoteRetaken(Recording(), LockAt(1));
  }));
}

using Incidents = WithLedger;

TEST_F(Incidents, AreKeptOnceForEachPlaceAndTarget) {
  const Recording recording;
  const auto call = [&](uint64_t pc, uint64_t target) {
    return RecordIncident(recording, {.type = IncidentKind::kSyncCall, .target = QueueAt(target)},
                          CallerAt(pc));
  };
  const ledger::Incident* first = call(0x10, 1);
  EXPECT_EQ(call(0x10, 1), first);
  EXPECT_EQ(first->count, 2U);
  EXPECT_NE(call(0x20, 1), first);
  EXPECT_NE(call(0x10, 2), first);
  for (uint64_t target = 3; target < 300; ++target) call(0x10, target);
  EXPECT_EQ(call(0x10, 300), first);
}

}  // namespace
}  // namespace waitgraph::shim
