// Who runs a serial dispatch queue.
#include "interpose/abi/libdispatch.h"

#include "tests/unit/capture/fake_ledger.h"
#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

class Libdispatch : public FakeProcessTest {
 protected:
  Libdispatch() { ledger_.Wait(kMain, queue_); }

  void SetDrainer(pid_t tid) {
    constexpr uint32_t kFlagBit = 1U << 31;
    process_.memory->Write(Address{queue_.address} + libdispatch::kStateOffset,
                           kFlagBit | static_cast<uint32_t>(tid));
  }

  FakeLedger ledger_{process_};
  const ledger::Object queue_ = Recorded(ResourceKind::kDispatchQueue, process_.Allocate(128));
};

TEST_F(Libdispatch, AQueueThatNoCallTookBelongsToTheLiveThreadInItsState) {
  SetDrainer(kWorker);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "dispatch-queue of 101");
  SetDrainer(77);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "dispatch-queue");
}

TEST_F(Libdispatch, ARecordedHolderComesFirst) {
  SetDrainer(kMain);
  ledger_.Hold(kWorker, queue_);
  EXPECT_EQ(WaitsOf(Observe(), kMain), "dispatch-queue of 101");
}

}  // namespace
}  // namespace waitgraph::test
