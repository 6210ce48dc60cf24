// The acquire sequence, its short cut, and the other sequences that call hooks.
#include "interpose/core/acquire.h"

#include <stdexcept>

#include "interpose/core/arena.h"
#include "interpose/core/bare_waits.h"
#include "interpose/core/fast_path.h"
#include "interpose/core/locked_callback.h"
#include "interpose/core/opaque_lock.h"
#include "interpose/core/pthread_locks.h"
#include "interpose/core/threads.h"
#include "tests/shim/fixture.h"

namespace waitgraph::shim {
namespace {

constexpr LockFamily kOwned{.kind = ledger::Kind::kAbslMutex};
constexpr LockFamily kPassable{.kind = ledger::Kind::kGlibMutex, .any_thread_releases = true};

// A real call that notes itself, and whether a wait was published around it.
auto Noting(const char* name, int result) {
  return [=] {
    NoteCall(std::string(name) + (thread_state.slot->shared.wait_depth > 0 ? "(waiting)" : ""));
    return result;
  };
}

const ledger::Object& NewestHeld() { return thread_state.top[-1].lock; }

class Sequence : public WithLedger {
 protected:
  int word_ = 1;
  const OpaqueLock lock_{kOwned, &word_};
};

TEST_F(Sequence, PublishesNoWaitForAFreeLock) {
  EXPECT_EQ(Acquire(lock_, ledger::kShared, kCaller, Noting("try", 1), Noting("take", 1)), 1);
  EXPECT_EQ(Calls(), "try");
  EXPECT_EQ(slot().sequence, 0U);
  EXPECT_EQ(NewestHeld().kind, ledger::Kind::kAbslMutex);
  EXPECT_EQ(NewestHeld().mode, ledger::kShared);
  Release(lock_, kCaller);
  EXPECT_EQ(Held(), Addresses{});
  EXPECT_EQ(Calls(), "");
}

TEST_F(Sequence, CallsEachHookInItsPlaceOnlyWhileWatched) {
  WatchLocks(Recording());
  Acquire(lock_, 0, kCaller, Noting("try", 0), Noting("take", 1));
  EXPECT_EQ(Held(), Addresses{AsWord(&word_)});
  Release(lock_, kCaller);
  EXPECT_EQ(Calls(), "BeforeAcquire try take(waiting) AfterAcquire BeforeRelease");
  EXPECT_EQ(slot().wait_depth, 0U);

  UnwatchLocks(Recording());
  Acquire(lock_, 0, kCaller, Noting("take", 1));
  Release(lock_, kCaller);
  EXPECT_EQ(Calls(), "take(waiting)");
}

TEST_F(Sequence, IsWatchedUntilTheLastFeatureLetsGo) {
  WatchLocks(Recording());
  WatchLocks(Recording());
  UnwatchLocks(Recording());
  EXPECT_TRUE(IsWatched());
  UnwatchLocks(Recording());
  EXPECT_TRUE(IsFast(thread_state));
}

TEST_F(Sequence, RecordsATryLockOnlyIfItSucceeds) {
  WatchLocks(Recording());
  EXPECT_EQ(TryAcquire(lock_, 0, kCaller, Noting("try", 0)), 0);
  EXPECT_EQ(Calls(), "BeforeAcquire try");
  EXPECT_EQ(TryAcquire(lock_, 0, kCaller, Noting("try", 2)), 2);
  EXPECT_EQ(Held(), Addresses{AsWord(&word_)});
  EXPECT_EQ(NewestHeld().mode, ledger::kGivesUp);
}

TEST_F(Sequence, CountsAWaitThatTimedOutAndIsMadeAgainAsOne) {
  Acquire(lock_, ledger::kGivesUp, kCaller, Noting("take", 0));
  const uint64_t token = slot().waits[0].token;
  Acquire(lock_, ledger::kGivesUp, kCaller, Noting("take", 0));
  EXPECT_EQ(slot().waits[0].token, token);
  EXPECT_EQ(slot().waits[0].retries, 1U);
  EXPECT_EQ(Held(), Addresses{});
}

TEST_F(Sequence, EndsTheWaitWhenTheCallUnwinds) {
  EXPECT_THROW(Acquire(lock_, 0, kCaller, [] { throw std::runtime_error("cancelled"); }),
               std::runtime_error);
  EXPECT_EQ(slot().wait_depth, 0U);
  EXPECT_EQ(Held(), Addresses{});
}

TEST_F(Sequence, OnlyPassesTheCallOnInsideARecording) {
  WatchLocks(Recording());
  {
    const Recording interrupted;
    EXPECT_EQ(Acquire(lock_, 0, kCaller, Noting("take", 1)), 1);
  }
  EXPECT_EQ(Calls(), "take");
  EXPECT_EQ(Held(), Addresses{});
}

TEST_F(Sequence, SeesAHandOverOnlyInAFamilyThatAllowsIt) {
  Release(lock_, kCaller);
  EXPECT_EQ(LedgerRoot().handed_over_count, 0U);
  Release(OpaqueLock(kPassable, &word_), kCaller);
  EXPECT_EQ(LedgerRoot().handed_over_count, 1U);
  EXPECT_EQ(LedgerRoot().handed_over[0].address, AsWord(&word_));
}

TEST_F(Sequence, DistrustsOnlyTheFamilyThatIsHandedOverTooOften) {
  std::vector<int> words(2 * ledger::kMoreHandedOverLocks, 1);
  for (int& word : words) Release(OpaqueLock(kPassable, &word), kCaller);
  constexpr LockFamily kOther{.kind = ledger::Kind::kQtMutex, .any_thread_releases = true};
  Release(OpaqueLock(kOther, &word_), kCaller);
  EXPECT_EQ(LedgerRoot().untrusted_kinds, ledger::BitOfKind(kPassable.kind));
}

TEST_F(Sequence, KeepsTrustInAFreeLockThatIsReleased) {
  word_ = 0;
  Release(OpaqueLock(kPassable, &word_), kCaller);
  EXPECT_EQ(Calls(), "stray-unlock");
  EXPECT_EQ(LedgerRoot().handed_over_count, 0U);
}

TEST_F(Sequence, KeepsALocksGenerationWhileOthersComeAndGo) {
  const uint32_t generation = lock_.Identify(0).generation;
  for (uint64_t other = 8; other < 800'000; other += 8) {
    const uint32_t before = CountedGeneration(At<void>(other));
    CountNewGeneration(At<void>(other));
    ASSERT_NE(CountedGeneration(At<void>(other)), before);
  }
  EXPECT_EQ(lock_.Identify(0).generation, generation);
}

TEST_F(Sequence, GivesALockANewGenerationForEachLifetime) {
  Acquire(lock_, 0, kCaller, [] {});
  const uint32_t generation = NewestHeld().generation;
  EndLifetime(lock_, IncidentKind::kDestroyedInUse, kCaller);
  EXPECT_EQ(Calls(), "destroyed-in-use");
  EXPECT_EQ(Held(), Addresses{});
  EXPECT_NE(lock_.Identify(0).generation, generation);
}

TEST_F(Sequence, HoldsALockOnlyWhileItsCallbackRuns) {
  LockedCallback callback(lock_, 0, kCaller);
  EXPECT_EQ(slot().wait_depth, 1U);
  callback.Enter();
  EXPECT_EQ(slot().wait_depth, 0U);
  EXPECT_EQ(Held(), Addresses{AsWord(&word_)});
  callback.Leave();
  EXPECT_EQ(Held(), Addresses{});

  LockedCallback never_run(lock_, 0, kCaller);
  never_run.Leave();
  EXPECT_EQ(slot().wait_depth, 0U);
}

TEST(Outcomes, FollowEachConvention) {
  EXPECT_EQ(OutcomeOf(Results::kErrorNumber, EOWNERDEAD), Outcome::kAcquired);
  EXPECT_EQ(OutcomeOf(Results::kErrorNumber, ETIMEDOUT), Outcome::kTimedOut);
  EXPECT_EQ(OutcomeOf(Results::kErrorNumber, EDEADLK), Outcome::kFailed);
  EXPECT_EQ(OutcomeOf(Results::kC11, thrd_timedout), Outcome::kTimedOut);
  EXPECT_EQ(OutcomeOf(Results::kC11, thrd_busy), Outcome::kFailed);
}

struct NotingCalls {
  static constexpr int kMode = 0;

  static bool TryFast(Mutex mutex) {
    NoteCall("fast");
    return libc::TryLockDirectly(mutex.address(), thread_state.tid);
  }
  static bool Try(Mutex mutex) {
    NoteCall("try");
    return pthread_mutex_trylock(mutex.address()) == 0;
  }
  static int Take(Mutex /*mutex*/) { return Noting("take", EDEADLK)(); }
};

class Stamps : public WithLedger {
 protected:
  int Lock() { return AcquireFast<NotingCalls>(mutex_); }
  void Unlock() {
    Release(mutex_, kCaller);
    pthread_mutex_unlock(&native_);
  }

  pthread_mutex_t native_ = PTHREAD_MUTEX_INITIALIZER;
  const Mutex mutex_{&native_};
};

TEST_F(Stamps, LastUntilTheMutexIsConstructedAgain) {
  Lock();
  const uint32_t generation = NewestHeld().generation;
  EXPECT_EQ(GenerationOf(mutex_.stamp()), generation);
  Unlock();
  Lock();
  EXPECT_EQ(NewestHeld().generation, generation);
  Unlock();
  native_ = PTHREAD_MUTEX_INITIALIZER;
  Lock();
  EXPECT_NE(NewestHeld().generation, generation);
}

TEST_F(Stamps, NeverHaveGenerationZeroOrOneOfABatch) {
  ThreadState thread{.next_stamp = WithGeneration(0x500, ledger::kFirstBatchGeneration - 1)};
  EXPECT_EQ(NewStamp(thread), WithGeneration(0x500, 1));
}

TEST_F(Stamps, TellWhichThreadCameFirst) {
  Lock();
  Unlock();
  EXPECT_TRUE(WasFirstTakenByThisThread(Recording(), mutex_.stamp() | kFeatureFlags));
  RunThread([&] { EXPECT_FALSE(WasFirstTakenByThisThread(Recording(), mutex_.stamp())); });
}

TEST_F(Stamps, StayOutOfARobustMutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&native_, &attributes);
  const pthread_mutex_t before = native_;
  const TakenLock taken = mutex_.AsTaken(Recording(), 0);
  EXPECT_EQ(taken.marks, nullptr);
  EXPECT_EQ(taken.object.generation, CountedGeneration(&native_));
  EXPECT_EQ(std::string(native_.__size, sizeof(native_)),
            std::string(before.__size, sizeof(before)));
}

TEST_F(Stamps, TurnAMutexThatAnotherThreadUnlocksIntoASemaphore) {
  Lock();
  RunThread([&] { Unlock(); });
  EXPECT_EQ(Held(), Addresses{});
  EXPECT_EQ(mutex_.AsAwaited(0).object.kind, ledger::Kind::kSemaphore);
  EXPECT_EQ(Lock(), 0);
  EXPECT_EQ(Held(), Addresses{});
}

TEST_F(Stamps, AreOneForAllReadersOfARwlock) {
  pthread_rwlock_t native = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  const auto read = [&] { return Rwlock(&native).AsTaken(Recording(), ledger::kShared).object; };
  const ledger::Object first = read();
  EXPECT_NE(first.generation, 0U);
  EXPECT_EQ(first.mode, ledger::kShared | ledger::kPrefersWriters);
  RunThread([&] { EXPECT_EQ(read().generation, first.generation); });
}

using FastPath = Stamps;

TEST_F(FastPath, TakesNothingOffAnEmptyListForANullLock) {
  static constexpr LockFamily kCustom{.kind = ledger::Kind::kCustomLock};
  Release(OpaqueLock(kCustom, nullptr), kCaller);
  EXPECT_EQ(thread_state.top, thread_state.holds);
}

TEST_F(FastPath, CallsNoHookAndGoesOnFromTheWaitIfTheMutexIsTaken) {
  EXPECT_EQ(Lock(), 0);
  EXPECT_EQ(Calls(), "fast");
  EXPECT_EQ(Lock(), EDEADLK);
  EXPECT_EQ(Calls(), "fast try take(waiting) checked-relock");
  EXPECT_EQ(Held(), Addresses{AsWord(&native_)});
}

TEST_F(FastPath, IsLeftBeforeAWatchedThreadTouchesTheMutex) {
  WatchLocks(Recording());
  Lock();
  Unlock();
  EXPECT_EQ(Calls(), "BeforeAcquire try AfterAcquire(marks) BeforeRelease");
}

TEST_F(FastPath, IsLeftAfterTakingAMutexThatAFeatureHasFlagged) {
  mutex_.stamp() = NewStamp(thread_state) | 1;
  Lock();
  EXPECT_EQ(Calls(), "fast AfterAcquire(marks)");
  EXPECT_EQ(Held(), Addresses{AsWord(&native_)});
}

TEST_F(FastPath, MakesNoExtraCallBehindASanitizer) {
  libc::is_next_in_line = false;
  ChoosePath(Recording().thread());
  Lock();
  EXPECT_EQ(Calls(), "take(waiting) checked-relock");
}

using BareWaits = Stamps;

TEST_F(BareWaits, PublishWhatTheHookAndTheLastUnlockSay) {
  Take(LockAt(1));
  Drop(1);
  WaitForWake(ObjectAt(At<void>(0x30), ledger::Kind::kFutex), kCaller, [] {
    EXPECT_EQ(slot().waits[0].targets[0].address, 0x77U);
    EXPECT_EQ(slot().waits[0].mutex.address, 1U);
    errno = ETIMEDOUT;
    return -1;
  });
  Wake(PointKind::kSignal, At<void>(0x30), kCaller, [] {});
  EXPECT_EQ(Calls(), "BeforeBareWait AfterBareWait(timed-out) OnWake");
}

TEST_F(BareWaits, OnAConditionLetGoOfTheMutexAndTakeItBackLast) {
  Lock();
  Take(LockAt(1));
  Calls();
  WaitForCondition(At<void>(0x30), mutex_, 0, kCaller, [] {
    EXPECT_EQ(thread_state.holds[0].lock.state, ledger::HoldState::kSuspended);
    return Noting("wait", 0)();
  });
  EXPECT_EQ(Calls(), "BeforeConditionWait(marks) wait(waiting) AfterConditionWait");
  EXPECT_EQ(Held(), (Addresses{1, AsWord(&native_)}));
}

using Threads = WithLedger;

TEST_F(Threads, TellTheHooksOfTheirEndAndPassTheirSlotOn) {
  const ThreadSlot& first = RunThread([] {});
  const uint32_t serial = first.shared.thread.serial;
  EXPECT_EQ(Calls(), "OnThreadExit AfterJoin");
  EXPECT_EQ(&RunThread([] {}), &first);
  EXPECT_EQ(first.shared.thread.serial, serial + 1);
}

TEST_F(Threads, KeepTheirSlotIfTheyLeaveALockBehind) {
  const ThreadSlot& first = RunThread([] { Take(LockAt(1)); });
  EXPECT_NE(&RunThread([] {}), &first);
}

TEST_F(Threads, ReportASelfJoinBeforeTheCallThatMayAbort) {
  Join(pthread_self(), 0, kCaller, Noting("join", EDEADLK));
  EXPECT_EQ(Calls(), "OnSelfJoin AskMonitor join");
}

}  // namespace
}  // namespace waitgraph::shim
