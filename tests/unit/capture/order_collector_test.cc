// What the collector keeps of a log, and what compaction may forget.
#include "libwaitgraph/capture/history/order_collector.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <functional>
#include <random>

#include "libwaitgraph/analysis/orders/order_search.h"
#include "libwaitgraph/model/lock_graph.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using ledger::LogType;
using testing::UnorderedElementsAre;

class CollectedOrders : public testing::Test {
 protected:
  static constexpr size_t kAmple = size_t{1} << 30;
  static constexpr uint32_t kChurn = 17'000;  // This many new locks bring on a compaction.
  static constexpr uint32_t kChurner = 9;

  CollectedOrders() {
    for (const uint32_t thread : {1U, 2U, kChurner})
      Log(thread, ledger::ThreadEntry(LogType::kBegin, thread));
  }

  static ledger::Object Lock(char address, uint32_t generation = 1,
                             ResourceKind kind = ResourceKind::kMutex) {
    return {.address = static_cast<uint64_t>(address), .generation = generation, .kind = kind};
  }

  void Log(uint32_t thread, ledger::LogEntry entry) {
    orders_.Consume(Address{thread}, {&entry, 1});
  }

  void Take(uint32_t thread, size_t depth, const ledger::Object& lock) {
    Log(thread, ledger::LockEntry(LogType::kAcquires, lock, depth, /*site=*/1));
  }

  // Takes each under those before it. "a b2" is lock a, and the second lock at address b.
  void Nest(uint32_t thread, std::string_view locks) {
    size_t depth = 0;
    for (const std::string_view word : Words(locks)) {
      Take(thread, depth++, Lock(word[0], ParseNumber<uint32_t>(word.substr(1)).value_or(1)));
    }
  }

  // Short-lived locks at address z, under a long-lived one.
  void Churn() {
    Take(kChurner, 0, Lock('y'));
    for (uint32_t i = 0; i < kChurn; ++i) Take(kChurner, 1, Lock('z', ++churned_));
    orders_.EndRound(kAmple);
  }

  void CompactARoundLater() {
    orders_.EndRound(kAmple);
    Churn();
  }

  // "1: a b" for each acquisition of thread 1, with the locks that it was under.
  std::vector<std::string> Chains() const {
    const OrderHistory& history = orders_.history();
    std::vector<std::string> chains;
    for (const OrderHistory::Acquisition& acquisition : history.acquisitions) {
      const uint32_t thread = history.segments[acquisition.segment].thread;
      if (thread == kChurner) continue;
      std::string chain;
      for (OrderHistory::Nesting nesting = acquisition.nesting;;
           nesting = history.nestings[nesting.outer]) {
        const OrderHistory::Lock& lock = history.locks[nesting.lock];
        if (lock.generation > 1 && lock.generation < ledger::kFirstBatchGeneration)
          chain.insert(0, std::to_string(lock.generation));
        chain.insert(0, {' ', lock.address != Address{} ? static_cast<char>(lock.address) : '*'});
        if (nesting.outer == OrderHistory::kNoNesting) break;
      }
      chains.push_back(std::to_string(thread) + ":" + chain);
    }
    return chains;
  }

  OrderCollector orders_;
  uint32_t churned_ = 0;
};

TEST_F(CollectedOrders, AreTheAcquisitionsUnderOtherLocks) {
  Nest(1, "a b c");
  Take(1, 1, Lock('d'));
  Nest(2, "e");
  EXPECT_THAT(Chains(), UnorderedElementsAre("1: a b", "1: a b c", "1: a d"));
}

TEST_F(CollectedOrders, LeaveOutRelocksOnceFlagsAndCallsToAQueue) {
  Nest(1, "a a");
  Take(1, 1, Lock('o', 1, ResourceKind::kOnce));
  Take(1, 2, Lock('b'));
  Take(1, 1, Lock('q', 1, ResourceKind::kDispatchQueue));
  Take(1, 2, Lock('c'));
  EXPECT_THAT(Chains(), UnorderedElementsAre("1: a o", "1: a b", "1: a q c"));
}

TEST_F(CollectedOrders, IgnoreAnEntryDeeperThanWhatIsHeld) {
  Nest(1, "a");
  Take(1, 5, Lock('b'));
  EXPECT_THAT(Chains(), testing::IsEmpty());
}

TEST_F(CollectedOrders, StartANewSegmentWhereAThreadStartsAnother) {
  Nest(1, "a b");
  Log(1, ledger::ThreadEntry(LogType::kCreated, 2));
  Nest(1, "a c");
  const OrderHistory& history = orders_.history();
  ASSERT_EQ(history.acquisitions.size(), 2);
  EXPECT_EQ(history.segments[history.acquisitions[0].segment].number, 0);
  EXPECT_EQ(history.segments[history.acquisitions[1].segment].number, 1);
}

TEST_F(CollectedOrders, KeepTheNameOfAThreadThatHasEnded) {
  constexpr char kName[sizeof(ledger::LogEntry)] = "teller";
  orders_.Consume(Address{1}, std::array{ledger::ThreadEntry(LogType::kEnd, 4121),
                                         std::bit_cast<ledger::LogEntry>(kName)});
  EXPECT_EQ(orders_.NameOf(1).tid, 4121);
  EXPECT_STREQ(orders_.NameOf(1).name, "teller");
}

TEST_F(CollectedOrders, SpellOutOnlyThoseLocksOfABatchThatWereHeldOverAnother) {
  Nest(1, "a");
  Take(1, 1, Lock(0, ledger::kFirstBatchGeneration));
  Take(2, 0, Lock('m', ledger::kFirstBatchGeneration + 5));
  Take(2, 1, Lock('a'));
  Take(2, 2, Lock('n', ledger::kFirstBatchGeneration + 6));
  orders_.ExpandBatches();
  EXPECT_THAT(Chains(), UnorderedElementsAre("1: a *", "1: a m", "2: m a", "2: m a n"));
}

TEST_F(CollectedOrders, CompactionDropsRepeatsAndKeepsLiveLocks) {
  Nest(1, "a b");
  Nest(1, "a b");
  Nest(2, "b a");
  CompactARoundLater();
  EXPECT_THAT(Chains(), UnorderedElementsAre("1: a b", "2: b a"));
  EXPECT_FALSE(orders_.HasLostOrders());
}

TEST_F(CollectedOrders, CompactionCutsOutADeadLockOfOneThreadAndKeepsTheOrderAcrossIt) {
  Nest(1, "a m b");
  Nest(1, "c m2");
  CompactARoundLater();
  EXPECT_THAT(Chains(), UnorderedElementsAre("1: a b", "1: c m2"));
}

TEST_F(CollectedOrders, CompactionKeepsADeadLockThatMayBeOnACycleOrGuardOne) {
  Nest(1, "g a b");
  Nest(2, "g b a");
  Nest(1, "c g2");
  CompactARoundLater();
  EXPECT_THAT(Chains(),
              UnorderedElementsAre("1: g a", "1: g a b", "2: g b", "2: g b a", "1: c g2"));
}

TEST_F(CollectedOrders, CompactionWaitsForLogsThatMayStillUseAReplacedLock) {
  Nest(1, "a m");
  Nest(1, "a m2");
  Churn();
  Nest(2, "m a");
  EXPECT_THAT(Chains(), UnorderedElementsAre("1: a m", "1: a m2", "2: m a"));
}

TEST_F(CollectedOrders, CompactionLeavesAThreadHoldingWhatItHeld) {
  Nest(2, "c m");
  Nest(2, "c m2");
  Nest(1, "a b");
  CompactARoundLater();
  Take(1, 2, Lock('d'));
  EXPECT_THAT(Chains(), UnorderedElementsAre("2: c m2", "1: a b", "1: a b d"));
}

TEST_F(CollectedOrders, CompactionKeepsEndlessShortLivedLocksBounded) {
  for (int round = 0; round < 12; ++round) {
    Churn();
    EXPECT_LE(orders_.history().locks.size(), 3 * kChurn);
  }
  EXPECT_FALSE(orders_.HasLostOrders());
}

TEST_F(CollectedOrders, CompactionKeepsAThreadForEachRequestBounded) {
  constexpr uint32_t kSlot = 5;
  uint32_t serial = 10;
  for (int round = 0; round < 40; ++round) {
    for (int request = 0; request < 1000; ++request) {
      Log(1, ledger::ThreadEntry(LogType::kCreated, ++serial));
      Log(kSlot, ledger::ThreadEntry(LogType::kBegin, serial));
      Nest(kSlot, "a b");
      Log(kSlot, ledger::AsLogEntry(LogType::kCut, {}));
      Log(2, ledger::AsLogEntry(LogType::kAwaited, {.segments = 1, .source = serial}));
      Log(kSlot, ledger::ThreadEntry(LogType::kGone, serial));
      if (request % 2 == 0) Log(1, ledger::ThreadEntry(LogType::kJoined, serial));
    }
    orders_.EndRound(kAmple);
    EXPECT_LE(orders_.history().segments.size(), 8000);
    EXPECT_LE(orders_.history().sequences.size(), 20'000);
  }
  EXPECT_THAT(Chains(), testing::IsSupersetOf({"11: a b", "40010: a b"}));
}

TEST_F(CollectedOrders, CompactionKeepsTheSequenceThroughAThreadThatIsGone) {
  Nest(1, "a b");
  Log(1, ledger::ThreadEntry(LogType::kCreated, 3));
  Log(1, ledger::ThreadEntry(LogType::kGone, 3));
  Log(2, ledger::ThreadEntry(LogType::kJoined, 3));
  CompactARoundLater();
  ASSERT_EQ(orders_.history().sequences.size(), 1);
  const OrderHistory::Sequence& link = orders_.history().sequences.front();
  EXPECT_EQ(std::tuple(link.source, link.segments, link.thread, link.number),
            std::tuple(1U, 1U, 2U, 1U));
}

TEST_F(CollectedOrders, PastTheBudgetLoseWhatWasUnderDeadLocksThenStopAndSaySo) {
  Nest(1, "g a b");
  Nest(2, "g b a");
  Nest(1, "c g2");
  orders_.EndRound(kAmple);
  orders_.EndRound(/*budget=*/8);
  Nest(1, "d e");
  EXPECT_THAT(Chains(), testing::IsEmpty());
  EXPECT_TRUE(orders_.HasLostOrders());
}

// Random pairs of accounts, in an order that is not that of their addresses.
class Transfers : public CollectedOrders {
 protected:
  static constexpr uint32_t kAccounts = 1000;
  static constexpr size_t kBudget = size_t{1} << 20;

  static ledger::Object Account(uint32_t rank, uint8_t mode = 0) {
    return {.address = 0x1000 + uint64_t{rank} * 377 % kAccounts,
            .generation = 1,
            .kind = ResourceKind::kMutex,
            .mode = mode};
  }

  void Transfer(uint32_t thread, uint32_t from, uint32_t to, uint8_t mode = 0) {
    Take(thread, 0, Account(from));
    Take(thread, 1, Account(to, mode));
  }

  // Several times as many as the budget holds.
  void Flood(const std::function<void(uint32_t, uint32_t)>& transfer) {
    for (int round = 0; round < 60; ++round) {
      for (int i = 0; i < 5000; ++i) {
        const auto one = static_cast<uint32_t>(random_() % kAccounts);
        const auto other = static_cast<uint32_t>(random_() % kAccounts);
        if (one != other) transfer(one, other);
      }
      orders_.EndRound(kBudget);
      ASSERT_LE(orders_.BytesUsed(), kBudget);
    }
  }

  bool IsWhole() const {
    return !orders_.HasLostOrders() && !SearchOrders(orders_.history(), false).needs_dropped_orders;
  }

  std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

TEST_F(Transfers, InOneOrderStayWithinTheBudgetAndEveryInversionStillShows) {
  std::vector<std::pair<uint32_t, uint32_t>> taken;
  Flood([&](uint32_t one, uint32_t other) {
    taken.emplace_back(std::min(one, other), std::max(one, other));
    Transfer(1, taken.back().first, taken.back().second);
  });
  EXPECT_TRUE(IsWhole());
  const OrderCollector flooded = orders_;
  for (size_t i = 0; i < taken.size(); i += taken.size() / 40) {
    orders_ = flooded;
    Transfer(2, taken[i].second, taken[i].first);
    const std::vector<bool> is_on_cycle = FindLocksOnCycles(orders_.history(), TryLocks::kIgnore);
    ASSERT_GE(std::ranges::count(is_on_cycle, true), 2) << i;
  }
  orders_ = flooded;
  Transfer(2, taken.front().second, taken.front().first);
  EXPECT_FALSE(IsWhole());
}

TEST_F(Transfers, ByTryLocksCostNothingThatCouldHang) {
  Nest(1, "a b");
  Flood([&](uint32_t one, uint32_t other) { Transfer(1, one, other, ledger::kGivesUp); });
  Nest(2, "b a");
  EXPECT_TRUE(IsWhole());
  EXPECT_EQ(SearchOrders(orders_.history(), false).cycles.size(), 1);
}

TEST_F(Transfers, ToLocksThatAreAlwaysInnermostAreWholeUntilOneIsNot) {
  Flood([&](uint32_t one, uint32_t other) { Transfer(1, one / 2, (kAccounts + other) / 2); });
  EXPECT_TRUE(IsWhole());
  Transfer(2, kAccounts - 1, 0);
  EXPECT_FALSE(IsWhole());
}

}  // namespace
}  // namespace waitgraph
