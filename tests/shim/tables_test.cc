// The arena, and the tables that find and recycle its records.
#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"
#include "interpose/core/record_table.h"
#include "interpose/core/recycled.h"
#include "interpose/core/site.h"
#include "interpose/evidence/labels.h"
#include "interpose/platform/text.h"
#include "tests/shim/fixture.h"

namespace waitgraph::shim {
namespace {

using Arena = WithLedger;

TEST_F(Arena, GivesZeroedAlignedMemoryAcrossChunks) {
  constexpr size_t kSize = 100'000;
  for (int i = 0; i < 8; ++i) {
    auto* bytes = static_cast<char*>(Allocate(kSize, Purpose::kHistory));
    ASSERT_EQ(AsWord(bytes) % 64, 0U);
    EXPECT_EQ(std::count(bytes, bytes + kSize, 0), long{kSize});
    std::fill_n(bytes, kSize, 1);
  }
  EXPECT_EQ(LedgerRoot().dropped, 0U);
}

TEST_F(Arena, RefusesHistoryBeforeLiveState) {
  constexpr size_t kSize = size_t{32} << 20;
  int granted = 0;
  while (granted < 100 && Allocate(kSize, Purpose::kHistory) != nullptr) ++granted;
  EXPECT_EQ(granted, 8);
  EXPECT_EQ(LedgerRoot().dropped, 1U);
  EXPECT_NE(Allocate(kSize, Purpose::kLiveState), nullptr);
}

TEST(RecordTable, CreatesEachRecordOnce) {
  RecordTable<int, 8> table;
  int first = 0;
  int second = 0;
  EXPECT_EQ(table.Find(0), nullptr);
  EXPECT_EQ(table.FindOrCreate(0, [&] { return &first; }), &first);
  EXPECT_EQ(table.FindOrCreate(0, [&] { return &second; }), &first);
  EXPECT_EQ(table.Find(0), &first);
  table.Reset();
  EXPECT_EQ(table.Find(0), nullptr);
}

TEST(RecordTable, TriesAgainAfterACreationFails) {
  RecordTable<int, 8> table;
  int record = 0;
  EXPECT_EQ(table.FindOrCreate(2, []() -> int* { return nullptr; }), nullptr);
  EXPECT_EQ(table.FindOrCreate(2, [&] { return &record; }), &record);
}

TEST(RecordTable, WrapsAroundItsEndUntilItIsFull) {
  RecordTable<int, 4> table;
  int records[17];
  const auto hash_in_last_cell = [](uint64_t i) { return ~(2 * i); };
  for (uint64_t i = 0; i < 16; ++i) {
    table.FindOrCreate(hash_in_last_cell(i), [&] { return &records[i]; });
  }
  EXPECT_EQ(table.FindOrCreate(hash_in_last_cell(16), [&] { return &records[16]; }), nullptr);
  for (uint64_t i = 0; i < 16; ++i) EXPECT_EQ(table.Find(hash_in_last_cell(i)), &records[i]);
}

TEST(RecordTable, LosesNoKeyToARace) {
  constexpr uint64_t kKeys = 2000;
  RecordTable<char, 13> table;
  static char records[kKeys];
  const auto fill = [&] {
    for (uint64_t i = 0; i < kKeys; ++i)
      table.FindOrCreate(Mix(0, 2 * i), [i] { return &records[i]; });
  };
  std::thread other(fill);
  fill();
  other.join();
  for (uint64_t i = 0; i < kKeys; ++i) ASSERT_EQ(table.Find(Mix(0, 2 * i)), &records[i]);
}

struct Recyclable {
  ledger::Object self;
  Recyclable* chain;
  uint64_t key;
};

using Recycled = WithLedger;

TEST_F(Recycled, PoolUsesARecordAgainBeforeItDrops) {
  Pool<Recyclable, 2> pool;
  int created = 0;
  const auto take = [&] { return pool.Take([&](Recyclable& /*added*/) { ++created; }); };
  Recyclable* first = take();
  EXPECT_NE(take(), first);
  EXPECT_EQ(take(), nullptr);
  EXPECT_EQ(LedgerRoot().dropped, 1U);
  pool.Give(*first);
  EXPECT_EQ(take(), first);
  EXPECT_EQ(created, 2);
}

TEST_F(Recycled, IndexKeepsKeysApartInOneBucket) {
  Index<Recyclable, 1> index;
  Recyclable records[6] = {};
  EXPECT_EQ(index.Find(0), nullptr);
  ASSERT_TRUE(index.Prepare());
  for (uint64_t key = 0; key < 6; ++key) index.Add(records[key], key);
  index.Remove(records[3]);
  index.Remove(records[3]);
  for (uint64_t key = 0; key < 6; ++key) {
    EXPECT_EQ(index.Find(key), key == 3 ? nullptr : &records[key]);
  }
}

TEST_F(Recycled, IndexFindsTheNewestWithAKey) {
  Index<Recyclable, 4> index;
  Recyclable older{};
  Recyclable newer{};
  ASSERT_TRUE(index.Prepare());
  index.Add(older, 7);
  index.Add(newer, 7);
  EXPECT_EQ(index.Find(7), &newer);
  index.Remove(newer);
  EXPECT_EQ(index.Find(7), &older);
}

TEST_F(Recycled, ReferenceDiesWhenItsRecordPassesOn) {
  Recyclable record{};
  const ledger::Object reference = record.self = LockAt(AsWord(&record));
  EXPECT_EQ(RecordOf<Recyclable>(reference), &record);
  ++record.self.generation;
  EXPECT_EQ(RecordOf<Recyclable>(reference), nullptr);
  EXPECT_EQ(RecordOf<Recyclable>({}), nullptr);
}

class Depot : public WithLedger {
 protected:
  static const ledger::SavedSite& Newest() { return *At<ledger::SavedSite>(LedgerRoot().sites); }

  const Recording recording_;
};

TEST_F(Depot, KeepsEachSiteOnce) {
  EXPECT_EQ(SaveFinishedSite(recording_, SiteOf(recording_, CallerAt(0x10))), 1U);
  EXPECT_EQ(SaveFinishedSite(recording_, SiteOf(recording_, CallerAt(0x20))), 2U);
  EXPECT_EQ(SaveFinishedSite(recording_, SiteOf(recording_, CallerAt(0x10))), 1U);
  EXPECT_EQ(NextSiteId(), 3U);
  EXPECT_EQ(Newest().site.pc, 0x20U);
}

TEST_F(Depot, CopiesALiveStackOnce) {
  uint64_t frame[ledger::kTrailWords] = {11, 12, 13};
  const Caller caller = CallerAt(0x10, AsWord(frame));
  const uint32_t id = SaveLiveSite(recording_, caller);
  const uint32_t again = SaveLiveSite(recording_, caller);  // Before a check changes this frame.
  EXPECT_EQ(Newest().id, id);
  EXPECT_EQ(Newest().site.trail_kind(), ledger::Trail::kStackWords);
  ASSERT_GE(Newest().slice_size, sizeof(frame));
  EXPECT_EQ(reinterpret_cast<const uint64_t*>(&Newest() + 1)[2], 13U);
  EXPECT_EQ(again, id);
}

class CallPaths : public WithLedger {
 protected:
  // From one site, whose `path`th caller is too far up for its trail.
  static uint32_t SaveOn(uint64_t path) {
    uint64_t stack[4 * ledger::kTrailWords] = {};
    stack[2 * ledger::kTrailWords] = AsWord(&NextSiteId) + path;
    stack[2 * ledger::kTrailWords + 1] = NextSiteId();  // Data, which does not count.
    const Recording recording;
    const ledger::Site site = SiteOf(recording, CallerAt(0x10, AsWord(stack)));
    return SaveSite(recording, HashSite(recording, site), site, sizeof(stack));
  }

  static uint32_t SaveOnNewThread(uint64_t path) {
    uint32_t id = 0;
    RunThread([&] { id = SaveOn(path); });
    return id;
  }
};

TEST_F(CallPaths, AreSharedOnlyByThreadsThatAreOnThem) {
  const uint32_t first = SaveOn(0);
  EXPECT_EQ(SaveOnNewThread(0), first);
  EXPECT_NE(SaveOnNewThread(1), first);
  EXPECT_EQ(SaveOn(1), SaveOnNewThread(1));
}

TEST_F(CallPaths, GiveWayToAnEarlierOneOfTheSameThread) {
  for (uint64_t path = 0; path < 4; ++path) EXPECT_EQ(SaveOn(path) & ledger::kRepeatedSite, 0U);
  EXPECT_EQ(SaveOn(4), SaveOn(3) | ledger::kRepeatedSite);
}

TEST_F(CallPaths, GiveWayToTheTrailAloneWhenAllAreOtherThreads) {
  for (uint64_t path = 0; path < 48; ++path) SaveOnNewThread(path);
  const uint32_t id = SaveOn(48);
  EXPECT_EQ(At<ledger::SavedSite>(LedgerRoot().sites)->id, id);
  EXPECT_EQ(At<ledger::SavedSite>(LedgerRoot().sites)->slice_size, 0U);
}

TEST_F(Depot, ReadsNothingOfAStackThatIsNotTheThreads) {
  SaveLiveSite(recording_, kCaller);
  EXPECT_EQ(Newest().site.trail_kind(), ledger::Trail::kNone);
  EXPECT_EQ(Newest().slice_size, 0U);
}

TEST_F(Depot, FollowsFramePointersToTheirEnd) {
  alignas(kStackAlignment) FrameRecord frames[2] = {{AsWord(&frames[1]), 0xa}, {0, 0xb}};
  const ledger::Site site = SiteOf(recording_, {0x10, AsWord(frames), AsWord(frames)});
  EXPECT_EQ(site.trail_kind(), ledger::Trail::kReturnAddresses);
  EXPECT_EQ(Addresses(site.trail, site.trail + 3), (Addresses{0xa, 0xb, 0}));
}

TEST_F(Depot, TellsPathsApartByCodeOnTheStackAndNotByData) {
  const uint64_t code = AsWord(&NextSiteId);
  const auto hash_with = [&](uint64_t word) {
    uint64_t frame[ledger::kTrailWords] = {word};
    // No one place has its return address now in this word, and now in none.
    std::ranges::fill(recording_.slot().known_sites, KnownSite{});
    return HashSite(recording_, SiteOf(recording_, CallerAt(code, AsWord(frame))));
  };
  EXPECT_EQ(hash_with(1), hash_with(2));
  EXPECT_NE(hash_with(code), hash_with(code + 1));
  EXPECT_NE(hash_with(AsWord(dlsym(RTLD_NEXT, "getppid"))), hash_with(1));
}

TEST_F(Depot, KnowsASiteAgainOnlyWithTheSameCallers) {
  const uint64_t code = AsWord(&NextSiteId);
  uint64_t frame[ledger::kTrailWords] = {1, code};
  const auto save = [&] {
    return SaveFinishedSite(recording_, SiteOf(recording_, CallerAt(code, AsWord(frame))));
  };
  const uint32_t first = save();
  frame[0] = 2;
  EXPECT_EQ(save(), first);
  frame[1] = code + 1;
  EXPECT_NE(save(), first);
  frame[1] = code;
  EXPECT_EQ(save(), first);
}

using Labels = WithLedger;

TEST_F(Labels, AreOneToAnAddress) {
  const Recording recording;
  EXPECT_EQ(FindLabel(recording, 0x10), nullptr);
  ledger::Label* label = LabelFor(recording, At<void>(0x10));
  EXPECT_EQ(label->layer, ledger::kNoLayer);
  EXPECT_EQ(LedgerRoot().labels, AsWord(label));
  EXPECT_EQ(LabelFor(recording, At<void>(0x10)), label);
  EXPECT_EQ(FindLabel(recording, 0x10), label);
  EXPECT_EQ(FindLabel(recording, 0x11), nullptr);
}

TEST_F(Labels, ReachANewLedgerWithoutTheirServers) {
  {
    const Recording recording;
    ledger::Label& label = *LabelFor(recording, At<void>(0x10));
    CopyName(label.name.text, "pool");
    label.servers = 3;
    SaveLabels(recording);
  }
  fork_page = {};
  const Recording recording;
  EXPECT_EQ(FindLabel(recording, 0x10), nullptr);
  RestoreLabels(recording);
  const ledger::Label* label = FindLabel(recording, 0x10);
  ASSERT_NE(label, nullptr);
  EXPECT_STREQ(label->name.text, "pool");
  EXPECT_EQ(label->servers, 0U);
}

TEST(Names, AreCutToFit) {
  char name[4];
  CopyName(name, "abcdef");
  EXPECT_STREQ(name, "abc");
  CopyName(name, nullptr);
  EXPECT_STREQ(name, "");
}

// They come out of every thread's stack, and a larger initial-exec block cannot be dlopened.
TEST(ThreadLocals, OfAllFeaturesFitOneKibibyte) {
  FILE* file = std::fopen(SHIM_FILE, "rb");
  ASSERT_NE(file, nullptr);
  std::vector<char> start(4096);
  start.resize(std::fread(start.data(), 1, start.size(), file));
  std::fclose(file);
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(start.data());
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(start.data() + header->e_phoff);
  uint64_t size = 0;
  for (int i = 0; i < header->e_phnum; ++i) {
    if (segments[i].p_type == PT_TLS) size = segments[i].p_memsz;
  }
  EXPECT_GT(size, sizeof(ThreadState));
  EXPECT_LE(size, 1024U);
}

}  // namespace
}  // namespace waitgraph::shim
