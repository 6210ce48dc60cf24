// Who runs a strand.
#include "tests/unit/capture/fake_ledger.h"
#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

class Asio : public FakeProcessTest {
 protected:
  Asio() { ledger_.Wait(kWorker, Recorded(ResourceKind::kFutex, process_.Allocate(4))); }

  void MarkWorkersStack(Address strand) {
    const Address mark = process_.StackOf(kWorker) + 128;
    process_.memory->Write(mark, std::array{strand, mark});
  }

  Snapshot WaitAfterReleasing(Address mutex) {
    ledger_.Wait(kMain, Recorded(ResourceKind::kFutex, process_.Allocate(4)), {{"main"}},
                 Recorded(ResourceKind::kMutex, mutex));
    return Observe();
  }

  FakeLedger ledger_{process_};
};

TEST_F(Asio, AWaitAfterAPostDependsOnTheThreadInsideTheStrand) {
  const Address mutex = process_.NewMutex(0);
  MarkWorkersStack(process_.New(mutex));
  const Snapshot snapshot = WaitAfterReleasing(mutex);
  EXPECT_EQ(WaitsOf(snapshot, kMain), "executor (inferred) of 101");
  EXPECT_EQ(AwaitedBy(snapshot, kMain).name, "Asio strand");
}

TEST_F(Asio, AnOlderStrandHasItsMutexInside) {
  const Address strand = process_.Allocate(128);
  MarkWorkersStack(strand);
  EXPECT_EQ(WaitsOf(WaitAfterReleasing(strand + 24), kMain), "executor (inferred) of 101");
}

TEST_F(Asio, APointerOnAStackIsNoMark) {
  const Address mutex = process_.NewMutex(0);
  process_.memory->Write(process_.StackOf(kWorker) + 128, process_.New(mutex));
  EXPECT_EQ(WaitsOf(WaitAfterReleasing(mutex), kMain), "futex");
}

}  // namespace
}  // namespace waitgraph::test
