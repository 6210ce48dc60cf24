// Each of glibc's waits, and what only looks like one. The layouts come from its own headers.
#include <linux/futex.h>
#include <pthread.h>

#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

constexpr int kRobustMutex = 16 | 128;
constexpr int kInheritingMutex = 32;

class Glibc : public FakeProcessTest {
 protected:
  // As in a stripped libc, whose innermost function has no name.
  std::string MainSleepsOn(FutexWait futex, const std::string& function = "") {
    process_.WaitOnFutex(kMain, futex, {Libc(""), Libc(function), {"main"}});
    snapshot_ = Observe();
    return WaitsOf(snapshot_, kMain);
  }

  Address Awaited() const { return AwaitedBy(snapshot_, kMain).address; }

  static FutexWait Private(Address word, uint32_t expected) { return {word, expected, true}; }

  Address MutexWith(__pthread_mutex_s fields) { return process_.New(fields); }

  Address WriteLocked(pid_t writer, unsigned readers = 3) {
    pthread_rwlock_t rwlock{};
    rwlock.__data.__readers = readers;
    rwlock.__data.__cur_writer = writer;
    return process_.New(rwlock);
  }

  // The clean-up record of pthread_once, above a return into the same code.
  void RunInitialiser(pid_t tid, Address flag) {
    process_.Read(tid, 0);
    const Address code = process_.symbols.PcIn(Libc(""));
    process_.memory->Write(process_.StackOf(tid) + 64,
                           std::array{code + 40, Address{}, code - 90, flag});
  }

 private:
  Snapshot snapshot_;
};

TEST_F(Glibc, MutexHasItsOwner) {
  const Address mutex = process_.NewMutex(kWorker);
  EXPECT_EQ(MainSleepsOn(Private(mutex, 2), "pthread_mutex_lock"), "mutex of 101");
  EXPECT_EQ(Awaited(), mutex);
  EXPECT_EQ(MainSleepsOn({mutex, 2, true, /*has_timeout=*/true}, "pthread_mutex_timedlock"),
            "mutex (timed) of 101");
}

TEST_F(Glibc, MutexHasACountOnlyIfRecursive) {
  __pthread_mutex_s fields{.__lock = 2, .__count = 3, .__owner = kWorker, .__nusers = 1};
  EXPECT_EQ(MainSleepsOn(Private(MutexWith(fields), 2), "pthread_mutex_lock"), "futex");
  fields.__kind = PTHREAD_MUTEX_RECURSIVE;
  EXPECT_EQ(MainSleepsOn(Private(MutexWith(fields), 2), "pthread_mutex_lock"), "mutex of 101");
}

TEST_F(Glibc, RobustAndInheritingMutexesHaveTheirOwnerInTheWord) {
  constexpr uint32_t kWord = FUTEX_WAITERS | kWorker;
  __pthread_mutex_s fields{
      .__lock = static_cast<int>(kWord), .__nusers = 1, .__kind = kRobustMutex};
  EXPECT_EQ(MainSleepsOn({MutexWith(fields), kWord}), "mutex of 101");
  fields.__kind = kInheritingMutex;
  EXPECT_EQ(MainSleepsOn({.word = MutexWith(fields), .inherits_priority = true}), "mutex of 101");
  EXPECT_EQ(MainSleepsOn(Private(MutexWith(fields), 2)), "futex");
}

TEST_F(Glibc, MutexWithNoNamedCallerNeedsConvincingFields) {
  EXPECT_EQ(MainSleepsOn(Private(process_.NewMutex(kWorker), 2)), "mutex of 101");
  EXPECT_EQ(MainSleepsOn(Private(process_.NewMutex(77), 2)), "futex");
  EXPECT_EQ(MainSleepsOn(Private(MutexWith({.__lock = 2, .__owner = kWorker}), 2)), "futex");
}

TEST_F(Glibc, ImplausibleBytesAreNoMutex) {
  const auto locks = [&](__pthread_mutex_s fields, uint32_t expected = 2, bool is_private = true) {
    return MainSleepsOn({MutexWith(fields), expected, is_private}, "pthread_mutex_lock");
  };
  const __pthread_mutex_s valid{.__lock = 2, .__owner = kWorker, .__nusers = 1};
  ASSERT_EQ(locks(valid), "mutex of 101");
  EXPECT_EQ(locks(valid, 7), "futex");
  EXPECT_EQ(locks(valid, 2, false), "futex");
  EXPECT_EQ(locks({.__lock = 2, .__owner = kWorker, .__nusers = 1, .__kind = 0x7000}), "futex");
  EXPECT_EQ(locks({.__lock = 2, .__owner = -1, .__nusers = 1}), "futex");
  EXPECT_EQ(locks({.__lock = 2, .__owner = 1 << 30, .__nusers = 1}), "futex");
  EXPECT_EQ(locks({.__lock = 0, .__owner = kWorker, .__nusers = 1}), "mutex");
  EXPECT_EQ(MainSleepsOn(Private(Address{8}, 2), "pthread_mutex_lock"), "futex");
}

TEST_F(Glibc, PerfectLookAlikeInOtherCodeProvesNothing) {
  const FutexWait own = Private(process_.NewMutex(kMain), 2);
  const std::vector<Calls> others = {
      {Libc("syscall"), {"main"}}, {{"Park()"}}, {Libc("__lll_lock_wait_private"), Libc("malloc")}};
  for (const Calls& calls : others) {
    process_.WaitOnFutex(kMain, own, calls);
    const Snapshot snapshot = Observe();
    EXPECT_EQ(WaitsOf(snapshot, kMain), "futex") << calls.front().function;
    EXPECT_FALSE(HasProvenHang(snapshot));
  }
}

TEST_F(Glibc, IsKnownByItsFunctionsInAStaticProgram) {
  const FutexWait futex = Private(process_.NewMutex(77), 2);
  process_.WaitOnFutex(kMain, futex, {{"__lll_lock_wait"}, {"pthread_mutex_lock"}});
  EXPECT_EQ(WaitsOf(Observe(), kMain), "mutex of 77 (exited)");
  // The user's own names are no evidence.
  process_.WaitOnFutex(kMain, futex, {{"__lll_lock_wait"}, {"my_mutex_lock"}});
  EXPECT_EQ(WaitsOf(Observe(), kMain), "futex");
}

TEST_F(Glibc, MutexInsideTheLoaderIsItsLock) {
  const Address mutex = process_.NewGlobal("_rtld_global", "/lib/ld-linux-x86-64.so.2");
  process_.SetMutex(mutex, kWorker, PTHREAD_MUTEX_RECURSIVE);
  EXPECT_EQ(MainSleepsOn(Private(mutex, 2), "pthread_mutex_lock"), "loader-lock of 101");
}

TEST_F(Glibc, RwlockHasItsWriterFromEitherFutex) {
  const Address rwlock = WriteLocked(kWorker);
  EXPECT_EQ(MainSleepsOn(Private(rwlock + offsetof(__pthread_rwlock_arch_t, __writers_futex), 3),
                         "pthread_rwlock_wrlock"),
            "rwlock of 101");
  EXPECT_EQ(Awaited(), rwlock);
  EXPECT_EQ(MainSleepsOn(Private(rwlock + offsetof(__pthread_rwlock_arch_t, __wrphase_futex), 3),
                         "pthread_rwlock_rdlock"),
            "rwlock (read) of 101");
  EXPECT_EQ(Awaited(), rwlock);
}

TEST_F(Glibc, RwlockThatReadersHoldHasNoOwnerWhateverItsWriterField) {
  constexpr uint64_t kPhase = offsetof(__pthread_rwlock_arch_t, __wrphase_futex);
  EXPECT_EQ(MainSleepsOn(Private(WriteLocked(kWorker, 10) + kPhase, 3), "pthread_rwlock_wrlock"),
            "rwlock");
  EXPECT_EQ(MainSleepsOn(Private(WriteLocked(kWorker) + kPhase, 2), "pthread_rwlock_wrlock"),
            "rwlock");
}

TEST_F(Glibc, JoinLeadsToTheThreadWhoseDescriptorHasTheWord) {
  process_.Join(kMain, kWorker);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "thread-exit of 101");
  // Newer releases wait on a later field.
  EXPECT_EQ(MainSleepsOn({process_.HandleOf(kWorker) + 0x628, 2}), "thread-exit of 101");
}

TEST_F(Glibc, WordThatHoldsATidIsNoJoin) {
  EXPECT_EQ(MainSleepsOn({process_.New(kWorker), kWorker}), "futex");
  EXPECT_EQ(MainSleepsOn(Private(process_.HandleOf(kWorker) + 0x2d0, 100)), "futex");
}

TEST_F(Glibc, StreamLockHasAnOwnerThatIsARealThread) {
  struct Lock {
    int word;
    int count;
    Address owner;
  };
  EXPECT_EQ(MainSleepsOn(Private(process_.New(Lock{2, 1, process_.HandleOf(kWorker)}), 2)),
            "stream-lock of 101");
  EXPECT_EQ(MainSleepsOn(Private(process_.New(Lock{2, 1, process_.Allocate(64)}), 2)), "futex");
}

TEST_F(Glibc, OnceFlagBelongsToTheOneThreadThatRunsItsInitialiser) {
  const Address flag = process_.New(1);
  EXPECT_EQ(MainSleepsOn(Private(flag, 1)), "once");
  RunInitialiser(kWorker, flag);
  EXPECT_EQ(MainSleepsOn(Private(flag, 1)), "once of 101");
  EXPECT_EQ(MainSleepsOn(Private(flag, 1), "getaddrinfo_a"), "futex");
  process_.AddThread(102);
  RunInitialiser(102, flag);
  EXPECT_EQ(MainSleepsOn(Private(flag, 1)), "once");
}

TEST_F(Glibc, CondvarStartsWhereItsMemoryShows) {
  // Of 8 waiters so far, 7 have been signalled and 1 sleeps in the second group.
  using Words = std::array<uint32_t, 12>;
  constexpr Words kLong{8 << 1 | 1, 0, 6 << 1 | 1, 0, 0, 1 << 1, 0, 0, 1 << 2, 1 << 3, 0, 0};
  constexpr Words kShort{8 << 1 | 1, 0, 6, 0, 0, 0, 1 << 2, 1 << 3, 0, 0, 0, 0};
  for (const auto& [words, offset] : {std::pair{kLong, 44}, {kShort, 36}}) {
    const Address condvar = process_.Allocate(sizeof(uint64_t) + sizeof(words)) + sizeof(uint64_t);
    process_.memory->Write(condvar, words);
    EXPECT_EQ(
        MainSleepsOn(Private(condvar + static_cast<uint64_t>(offset), 0), "pthread_cond_wait"),
        "condvar");
    EXPECT_EQ(Awaited(), condvar) << offset;
  }
}

TEST_F(Glibc, OtherWaitsHaveAKindAndNoOwner) {
  const Address object = process_.Allocate(64);
  EXPECT_EQ(MainSleepsOn(Private(object, 12), "pthread_cond_destroy"), "condvar-waiters");
  EXPECT_EQ(MainSleepsOn(Private(object + 4, 0), "pthread_barrier_wait"), "barrier");
  EXPECT_EQ(Awaited(), object);
  EXPECT_EQ(MainSleepsOn(Private(object, 0), "sem_wait"), "semaphore");
  EXPECT_EQ(MainSleepsOn(Private(object, 0)), "futex");
  process_.memory->Write(object + 4, 1);  // A semaphore's count of waiters.
  EXPECT_EQ(MainSleepsOn(Private(object, 0)), "semaphore");
}

}  // namespace
}  // namespace waitgraph::test
