// The rows of every runtime, and what a new one can do with rows alone.
#include "libwaitgraph/runtimes/runtimes.h"

#include "tests/unit/capture/fake_ledger.h"
#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

TEST(RuntimeFrames, AreKnownByModuleAndOnlyFoundationsSkipTheirDebugFiles) {
  const Runtimes& known = Runtimes::Known();
  for (const std::string module :
       {"/lib/libc.so.6", "/lib/libc-2.31.so", "/lib/libpthread.so.0", "/lib/libdl.so.2",
        "/lib/ld-linux-x86-64.so.2", "/lib/ld-2.31.so", "/lib/libstdc++.so.6",
        "/lib/libc++abi.so.1", "/lib/libgcc_s.so.1", "/lib/libwaitgraph_interpose.so", "[vdso]",
        "linux-vdso.so.1", "/lib/libasan.so.8", "/lib/libtsan.so.2"}) {
    EXPECT_TRUE(known.IsLibraryFrame({.module = module}) && known.IsFoundation(module)) << module;
  }
  for (const std::string module : {"/lib/libQt5Core.so.5", "/lib/libQt6Core.so.6",
                                   "/lib/libglib-2.0.so.0", "/lib/libabsl_synchronization.so",
                                   "/lib/libdispatch.so", "/lib/libgomp.so.1", "/lib/libomp.so"}) {
    EXPECT_TRUE(known.IsLibraryFrame({.module = module}) && !known.IsFoundation(module)) << module;
  }
  for (const std::string module :
       {"/lib/libcache.so", "/opt/libc.so.d/app", "/lib/libQt6Gui.so.6"}) {
    EXPECT_FALSE(known.IsLibraryFrame({.module = module})) << module;
  }
}

TEST(RuntimeFrames, AreKnownBySourceFile) {
  for (const std::string file :
       {"/usr/include/QtCore/qmutex.h", "/usr/lib/gcc/x86_64-linux-gnu/12/gthr.h",
        "/opt/gcc/include/c++/14/mutex", "/opt/include/boost/asio.hpp", "/rustc/1/library/mutex.rs",
        "/src/waitgraph/annotations/locks.h"}) {
    EXPECT_TRUE(Runtimes::Known().IsLibraryFrame({.file = file})) << file;
  }
  EXPECT_FALSE(Runtimes::Known().IsLibraryFrame({.file = "/home/me/usr/include/cache.h"}));
}

TEST(RuntimeFrames, AreKnownByNameOnlyWhereThereIsNoSourceFile) {
  const Runtimes& known = Runtimes::Known();
  for (const std::string function :
       {"std::mutex::lock()", "void std::lock<A, B>(A&, B&)", "core::ops::call",
        "__gthread_mutex_lock", "_start", "start_thread"}) {
    EXPECT_TRUE(known.IsLibraryFrame({.function = function})) << function;
    EXPECT_FALSE(known.IsLibraryFrame({.function = function, .file = "mine.cc"})) << function;
  }
  EXPECT_FALSE(known.IsLibraryFrame({.function = "_start_server"}));
  EXPECT_FALSE(known.IsLibraryFrame({.function = "std::string Name<int>()"}));
  EXPECT_TRUE(known.IsLibraryFrame({.function = "testing::Test::Run()", .file = "gtest.cc"}));
}

TEST(LockCode, IsKnownByANameThatSaysBothLockAndTakingIt) {
  for (const std::string function :
       {"QBasicMutex::lockInternal()", "std::__1::__shared_mutex_base::lock_shared()",
        "absl::lts_20230802::Mutex::LockSlowLoop(absl::SynchWaitParams*, int)",
        "std::sys::unix::locks::futex_rwlock::RwLock::read_contended",
        "tbb::detail::r1::wait_on_address(void*, tbb::detail::d1::delegate_base&, unsigned long)",
        "PyThread_acquire_lock_timed", "take_gil", "g_mutex_lock_slowpath", "uv_rwlock_rdlock",
        "(anonymous namespace)::SpinLock<db::Page>::Acquire() const",
        "bool db::RwMutex::TryLockShared<int>(int)"}) {
    EXPECT_TRUE(Runtimes::Known().IsLockCode({"syscall", function, "main"})) << function;
  }
  for (const std::string function :
       {"", "Door::Lock()", "QSemaphore::acquire(int)", "std::counting_semaphore<1l>::acquire()",
        "Mutex::LockAndRun(Task)", "call_under_lock", "Clock::Acquire()", "Mutex::Unlock()",
        "Worker::Call(Mutex::Lock&)", "g_cond_wait"}) {
    EXPECT_FALSE(Runtimes::Known().IsLockCode({"syscall", function, "main"})) << function;
  }
}

TEST(LockCode, NeverWaitsForAFutureOrACondition) {
  EXPECT_FALSE(Runtimes::Known().IsLockCode(
      {"std::__atomic_futex_unsigned_base::_M_futex_wait_until()", "RemoteMutex::Lock()"}));
  EXPECT_FALSE(Runtimes::Known().IsLockCode(
      {"absl::Mutex::LockSlow()", "absl::Notification::WaitForNotification() const"}));
}

TEST(GoogleTestCases, AreNamedFromTheirBodies) {
  const auto test_of = [](const char* function) {
    return Runtimes::Known().TestCaseAmong({{.function = "Lock()"}, {.function = function}});
  };
  EXPECT_EQ(test_of("app::(anonymous namespace)::Cache_Evicts_Test::TestBody()"), "Cache.Evicts");
  EXPECT_EQ(test_of("Queue_Drains_Test<int>::TestBody()"), "Queue.Drains");
  EXPECT_EQ(test_of("Queue_Drains_Test<int>::SetUp()"), "");
}

using BlockingFunctions = FakeProcessTest;

TEST_F(BlockingFunctions, GiveAFutexItsKindBeforeDetection) {
  const std::pair<const char*, const char*> rows[] = {
      {"std::__atomic_futex_unsigned_base::_M_futex_wait_until(unsigned int*)", "future"},
      {"__cxa_guard_acquire", "static-guard"},
      {"g_mutex_lock_slowpath", "glib-mutex"},
      {"g_cond_wait_until", "condvar"},
      {"_dispatch_group_wait_slow", "dispatch-group"},
      {"QBasicMutex::lockInternal()", "qt-mutex"},
      {"QSemaphore::acquire(int)", "semaphore"},
      {"std::sys::sync::mutex::futex::Mutex::lock_contended", "rust-mutex"},
      {"std::sys::sync::rwlock::futex::RwLock::read_contended", "rust-rwlock"},
      {"std::sys::sync::rwlock::futex::RwLock::write_contended", "rust-rwlock"},
      {"std::sys::sync::condvar::futex::Condvar::wait", "condvar"},
      {"Park()", "futex"}};
  for (const auto& [function, kind] : rows) {
    process_.WaitOnFutex(kMain, {process_.Allocate(4)}, {Libc("syscall"), {function}, {"main"}});
    EXPECT_EQ(WaitsOf(Observe(), kMain), kind) << function;
  }
}

TEST_F(BlockingFunctions, CostARoutineLookNoSymbols) {
  FakeLedger ledger(process_);
  ledger.Wait(kMain, Recorded(ResourceKind::kFutex, process_.New(2)), {{"g_cond_wait"}});
  EXPECT_EQ(WaitsOf(Observe({kMain}, {.is_thorough = false}), kMain), "futex");
  EXPECT_EQ(process_.symbols.times_opened(), 0);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "condvar");
}

// A library whose lock is a futex with its owner's tid.
class NewRuntime : public FakeProcessTest {
 protected:
  Snapshot RoutineLook() {
    const auto targets = LookTwice();
    targets.front()->runtimes = &runtimes_;
    return BuildCapture(targets, {.is_thorough = false}).snapshot;
  }

 private:
  const Runtimes runtimes_{
      {Runtime{.blocking_functions = {{"toy_lock", ResourceKind::kCustomLock}},
               .owner_fields = {{ResourceKind::kCustomLock, [](const Memory& memory, Address lock) {
                                   return memory.Read<pid_t>(lock);
                                 }}}}}};
};

TEST_F(NewRuntime, ProvesADeadlockInARoutineLookFromTwoRows) {
  FakeLedger ledger(process_);
  ledger.Wait(kMain, Recorded(ResourceKind::kFutex, process_.New(kWorker)), {{"toy_lock"}});
  process_.WaitOnFutex(kWorker, {process_.New(kMain)}, {Libc("syscall"), {"toy_lock"}});
  const Snapshot snapshot = RoutineLook();
  EXPECT_EQ(WaitsOf(snapshot, kMain), "custom-lock of 101");
  EXPECT_TRUE(HasProvenHang(snapshot));
}

TEST_F(NewRuntime, ClaimsNoFutexThatOtherCodeWaitsOn) {
  process_.WaitOnFutex(kMain, {process_.New(kMain)}, {Libc("syscall"), {"toy_lock_free_queue"}});
  EXPECT_EQ(WaitsOf(RoutineLook(), kMain), "futex");
}

}  // namespace
}  // namespace waitgraph::test
