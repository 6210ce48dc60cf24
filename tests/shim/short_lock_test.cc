#include "interpose/core/short_lock.h"

#include <chrono>
#include <future>
#include <thread>

#include "interpose/core/arena.h"
#include "tests/shim/fixture.h"

namespace waitgraph::shim {
namespace {

using ShortLocks = WithLedger;

// Whether another thread gets the lock, while this one holds it and does `meanwhile`.
template <typename Meanwhile>
bool IsAcquiredAfter(ShortLock& lock, Meanwhile meanwhile) {
  const Recording recording;
  EXPECT_TRUE(lock.Acquire());
  std::future<bool> waiter = std::async(std::launch::async, [&] { return lock.Acquire(); });
  meanwhile(waiter);
  lock.Release();
  return waiter.get();
}

TEST_F(ShortLocks, GiveUpOnAHolderThatSleeps) {
  ShortLock lock;
  EXPECT_FALSE(IsAcquiredAfter(lock, [](const std::future<bool>& waiter) { waiter.wait(); }));
  EXPECT_EQ(LedgerRoot().dropped, 1U);
  EXPECT_FALSE(lock.Acquire());
  lock.Recover();
  EXPECT_TRUE(lock.Acquire());
}

TEST_F(ShortLocks, WaitLongerForAHolderThatCanRun) {
  ShortLock lock;
  EXPECT_TRUE(IsAcquiredAfter(lock, [](const std::future<bool>& /*waiter*/) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(2500);
    while (std::chrono::steady_clock::now() < end) std::this_thread::yield();
  }));
  EXPECT_EQ(LedgerRoot().dropped, 0U);
}

}  // namespace
}  // namespace waitgraph::shim
