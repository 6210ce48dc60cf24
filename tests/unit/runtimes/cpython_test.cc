// The GIL.
#include "libwaitgraph/capture/sampler.h"
#include "tests/unit/capture/fake_ledger.h"
#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

class Cpython : public FakeProcessTest {
 protected:
  // Returns its condition variable.
  Address NewGil(Address holder, const std::string& variable = "_PyRuntime",
                 uint64_t is_locked = 1) {
    const Address gil = process_.NewGlobal(variable) + 256;
    const Address thread_state = process_.New(std::array{Address{}, Address{7}, holder});
    process_.memory->Write(gil, std::array<uint64_t, 4>{5000, Raw(thread_state), is_locked, 12});
    return gil + 32;
  }

  void Poll(Address condvar) {
    process_.WaitOnFutex(kMain, {condvar + 40, 0, true, /*has_timeout=*/true},
                         {Libc("pthread_cond_timedwait")});
  }
};

TEST_F(Cpython, AWaiterThatKeepsWakingIsStillPartOfAProvenCycle) {
  const Address gil = NewGil(process_.HandleOf(kWorker));
  process_.WaitForMutex(kWorker, process_.NewMutex(kMain));
  Sampler sampler(machine_);
  Poll(gil);
  ASSERT_TRUE(sampler.Look(kMain).ok());
  Poll(gil);
  const std::shared_ptr<Target> target = sampler.Look(kMain).value();
  Poll(gil);
  const Snapshot snapshot = BuildCapture({target}, {}).snapshot;
  EXPECT_EQ(WaitsOf(snapshot, kMain), "gil of 101");
  EXPECT_TRUE(HasProvenHang(snapshot));
}

TEST_F(Cpython, TheGilOverrulesARecordedConditionWait) {
  FakeLedger ledger(process_);
  ledger.Wait(kMain, Recorded(ResourceKind::kCondvar, NewGil(process_.HandleOf(kWorker)),
                              ledger::kGivesUp));
  EXPECT_EQ(WaitsOf(Observe(), kMain), "gil of 101");
}

TEST_F(Cpython, AnOrdinaryTimedWaitCostsNoSymbols) {
  FakeLedger ledger(process_);
  ledger.Wait(kMain,
              Recorded(ResourceKind::kCondvar, process_.Allocate(128) + 64, ledger::kGivesUp));
  EXPECT_EQ(WaitsOf(Observe({kMain}, {.is_thorough = false}), kMain), "condvar (timed)");
  EXPECT_EQ(process_.symbols.times_opened(), 0);
}

TEST_F(Cpython, AHolderThatIsNoLiveThreadIsUnknown) {
  Poll(NewGil(process_.HandleOf(kWorker)));
  process_.EndThread(kWorker);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "gil");
}

TEST_F(Cpython, NoOtherConditionVariableIsTheGil) {
  const Address worker = process_.HandleOf(kWorker);
  Poll(NewGil(worker, "look_alike"));
  EXPECT_EQ(WaitsOf(Observe(), kMain), "condvar (timed)");
  Poll(NewGil(worker, "_PyRuntime", /*is_locked=*/0));
  EXPECT_EQ(WaitsOf(Observe(), kMain), "condvar (timed)");
  Poll(NewGil(process_.HandleOf(kMain)));
  EXPECT_EQ(WaitsOf(Observe(), kMain), "condvar (timed)");
}

}  // namespace
}  // namespace waitgraph::test
