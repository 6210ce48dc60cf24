// The list of held locks, and the log of the orders that it goes through.
#include "interpose/core/holds.h"

#include <cstdlib>

#include "interpose/core/arena.h"
#include "interpose/core/order_log.h"
#include "interpose/core/slots.h"
#include "interpose/core/stamp.h"
#include "tests/shim/fixture.h"

namespace waitgraph::shim {
namespace {

// As a reader of the ledger sees them.
Addresses PublishedHolds(const ledger::Slot& slot) {
  Addresses held;
  for (const ledger::Hold& hold : std::span(At<ledger::Hold>(slot.holds), slot.hold_capacity)) {
    if (hold.lock.state == ledger::HoldState::kFree) break;
    if (hold.lock.state == ledger::HoldState::kHeld) held.push_back(hold.lock.address);
  }
  return held;
}

using Holds = WithLedger;

TEST_F(Holds, AgreeWithAPlainListInAnyOrderOfRelease) {
  unsigned seed = 1;
  const auto random = [&] { return static_cast<size_t>(rand_r(&seed)); };
  Addresses model;
  for (uint64_t lock = 1; lock <= 3000; ++lock) {
    if (model.empty() || random() % 100 < 53) {
      Take(LockAt(lock));
      model.push_back(lock);
    } else {
      const auto released = model.begin() + static_cast<long>(random() % model.size());
      Drop(*released);
      model.erase(released);
    }
    ASSERT_EQ(PublishedHolds(slot()), model);
  }
  EXPECT_EQ(Held(), model);
  EXPECT_GT(slot().hold_capacity, kInlineHolds);
}

TEST_F(Holds, HaveOneChainForOneSetOfLocksHoweverItCameAbout) {
  Take(LockAt(1));
  Take(LockAt(3));
  const uint64_t direct = thread_state.top[-1].chain;
  Drop(3);
  Take(LockAt(2));
  Take(LockAt(3));
  EXPECT_NE(thread_state.top[-1].chain, direct);
  Drop(2);
  EXPECT_EQ(Held(), (Addresses{1, 3}));
  EXPECT_EQ(thread_state.top[-1].chain, direct);
}

TEST_F(Holds, LoseALockThatWasHandedOverForGood) {
  Take(LockAt(1));
  Take(LockAt(2));
  RunThread([] { NoteHandedOver(Recording(), LockAt(1)); });
  EXPECT_EQ(Held(), Addresses{2});
  Take(LockAt(1));
  EXPECT_EQ(Held(), Addresses{2});
}

TEST_F(Holds, AllEndWhenTheirLockIsInitialisedAgain) {
  for (const uint64_t lock : {1U, 2U, 1U}) Take(LockAt(lock));
  ForgetHoldsOn(At<void>(1));
  EXPECT_EQ(Held(), Addresses{2});
}

TEST_F(Holds, GiveTheLastReleasedMutexOnce) {
  Take(LockAt(1), CallerAt(0x10, 0x2000));
  Drop(1);
  const Recording recording;
  const ReleasedMutex released = TakeLastReleasedMutex(recording);
  EXPECT_EQ(released.lock.address, 1U);
  EXPECT_EQ(released.taken_at_sp, 0x2000U);
  EXPECT_EQ(TakeLastReleasedMutex(recording).lock.kind, ledger::Kind::kNone);
}

TEST_F(Holds, CrossAForkWithTheirThreadOrAsLeftBehind) {
  RunThread([] { Take(LockAt(1)); });
  Take(LockAt(2));
  Take(LockAt(3, ledger::kProcessShared));
  Calls();
  const auto in_child = [] {
    if (Calls() != "BeforeFork AfterForkInChild") return 1;
    if (Held() != Addresses{2}) return 2;
    const ThreadSlot* lost = FindSlotIf(
        [](const ThreadSlot& each) { return each.shared.state == ledger::SlotState::kLostInFork; });
    if (lost == nullptr || PublishedHolds(lost->shared) != Addresses{1}) return 3;
    Drop(2);
    return 0;
  };
  EXPECT_EQ(RunInChild(in_child), 0);
  EXPECT_EQ(Calls(), "BeforeFork AfterForkInParent");
  EXPECT_EQ(PublishedHolds(slot()), (Addresses{2, 3}));
}

class OrderLog : public WithLedger {
 protected:
  static std::vector<ledger::LogEntry> Entries() {
    std::vector<ledger::LogEntry> entries;
    for (auto* block = At<ledger::LogBlock>(slot().first_log_block); block != nullptr;
         block = At<ledger::LogBlock>(block->next)) {
      const auto* first = reinterpret_cast<const ledger::LogEntry*>(block + 1);
      entries.insert(entries.end(), first, first + block->count);
    }
    return entries;
  }

  // Those since it was last asked. A lock is written as its address, then @ and its depth.
  std::string News() {
    constexpr const char* kTypes[] = {"", "begin", "created", "joined", "end", "holds", "takes"};
    std::string text;
    for (const auto entries = Entries(); seen_ < entries.size(); ++seen_) {
      const ledger::LogEntry& entry = entries[seen_];
      text += std::string(text.empty() ? "" : ", ") + kTypes[entry.type];
      if (entry.kind != 0) {
        text += " " + std::to_string(entry.address) + "@" + std::to_string(entry.depth);
      }
    }
    return text;
  }

  static void TakeAndDrop(const ledger::Object& lock) {
    Take(lock);
    Drop(lock.address);
  }

 private:
  size_t seen_ = 0;
};

TEST_F(OrderLog, HasEachChainOnceAsItsDifferenceFromTheLast) {
  Take(LockAt(1));
  EXPECT_EQ(News(), "");
  TakeAndDrop(LockAt(2));
  EXPECT_EQ(News(), "begin, holds 1@0, takes 2@1");
  TakeAndDrop(LockAt(2));
  EXPECT_EQ(News(), "");
  TakeAndDrop(LockAt(3));
  EXPECT_EQ(News(), "takes 3@1");
}

TEST_F(OrderLog, HasAChainAgainAfterAThreadIsStartedOrJoined) {
  Take(LockAt(1));
  TakeAndDrop(LockAt(2));
  News();
  RunThread([] {});
  TakeAndDrop(LockAt(2));
  EXPECT_EQ(News(), "created, joined, takes 2@1");
}

TEST_F(OrderLog, HasFewRepeatsOfAThousandChainsUntilAThreadIsJoined) {
  constexpr size_t kChains = 1000;
  const auto entries_of_a_round = [] {
    const size_t before = Entries().size();
    for (uint64_t lock = 1; lock <= kChains; ++lock) TakeAndDrop(LockAt(lock * lock * 64));
    return Entries().size() - before;
  };
  Take(LockAt(1));
  EXPECT_GE(entries_of_a_round(), kChains);
  EXPECT_GT(entries_of_a_round(), kChains / 5) << "the chains must displace each other";
  for (int round = 0; round < 20; ++round) entries_of_a_round();
  EXPECT_LT(entries_of_a_round(), kChains / 25);
  RunThread([] {});
  EXPECT_GE(entries_of_a_round(), kChains);
}

TEST_F(OrderLog, HasEveryNewChainHoweverManyThereAre) {
  constexpr size_t kChains = 40'000;
  Take(LockAt(1));
  for (uint64_t lock = 1; lock <= kChains; ++lock) TakeAndDrop(LockAt(lock * 64));
  EXPECT_EQ(Entries().size(), kChains + 2);  // After the log's beginning and the outer lock.
}

TEST_F(OrderLog, HasALoneWriterOnlyIfItBlocksReaders) {
  TakeAndDrop(LockAt(1, ledger::kPrefersWriters | ledger::kShared));
  EXPECT_EQ(News(), "");
  TakeAndDrop(LockAt(1, ledger::kPrefersWriters));
  EXPECT_EQ(News(), "begin, takes 1@0");
}

TEST_F(OrderLog, HasNothingForALockThatIsOnlyUnderAOnceFlag) {
  Take(ObjectAt(At<void>(1), ledger::Kind::kOnce));
  TakeAndDrop(LockAt(2));
  EXPECT_EQ(News(), "");
}

TEST_F(OrderLog, IsNotWrittenWithoutAMonitorToConsumeIt) {
  has_fake_monitor = false;
  Take(LockAt(1));
  TakeAndDrop(LockAt(2));
  EXPECT_EQ(slot().first_log_block, 0U);
}

TEST_F(OrderLog, GrowsByBlocksAndUsesAConsumedOneAgain) {
  Take(LockAt(1));
  uint64_t lock = 2;
  for (; lock < 100; ++lock) TakeAndDrop(LockAt(lock));
  const std::vector<ledger::LogEntry> entries = Entries();
  ASSERT_EQ(entries.size(), 100U);
  EXPECT_EQ(entries.back().address, 99U);

  auto* first = At<ledger::LogBlock>(slot().first_log_block);
  const ledger::LogBlock* second = thread_state.slot->log_block;
  ASSERT_NE(second, first);
  first->state = ledger::LogBlock::kConsumed;
  while (second->next == 0) TakeAndDrop(LockAt(lock++));
  EXPECT_EQ(second->next, AsWord(first));
  EXPECT_EQ(first->count, 1U);
}

TEST_F(OrderLog, HasOneEntryForABatchOfNewMutexes) {
  Take(LockAt(1));
  std::vector<uint32_t> generations;
  for (uint64_t lock = 2; lock < 6; ++lock) {
    uint64_t stamp = NewStamp(thread_state);
    PushHold(thread_state, ObjectAt(At<void>(lock), ledger::Kind::kMutex, 0, GenerationOf(stamp)),
             kCaller);
    RecordFirstAcquisition(stamp);
    EXPECT_EQ(thread_state.top[-1].lock.generation, GenerationOf(stamp));
    generations.push_back(GenerationOf(stamp));
    Drop(lock);
  }
  EXPECT_EQ(News(), "begin, holds 1@0, takes 2@1, takes 0@1");
  EXPECT_LT(generations[0], ledger::kFirstBatchGeneration);
  EXPECT_EQ(generations[1], Entries().back().generation);
  EXPECT_EQ(generations[3], generations[1] + 2);
}

}  // namespace
}  // namespace waitgraph::shim
