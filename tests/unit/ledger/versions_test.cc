// Ledgers of earlier and later releases, from plain data.
#include "libwaitgraph/ledger/versions.h"

#include <gmock/gmock.h>

#include <bit>
#include <cstring>

#include "libwaitgraph/ledger/ledger.h"

namespace waitgraph::test {
namespace {

// One chunk, written as by a shim whose records have `extra` more bytes each.
class ChunkWriter {
 public:
  explicit ChunkWriter(uint32_t extra) : extra_(extra) {
    for (uint32_t* size :
         {&header.sizes.root, &header.sizes.slot, &header.sizes.hold, &header.sizes.module,
          &header.sizes.incident, &header.sizes.named_object}) {
      *size += extra;
    }
  }

  template <typename Record>
  ledger::Pointer Add(const Record& record) {
    const ledger::Pointer address = AddBytes(std::as_bytes(std::span(&record, 1)));
    bytes_.insert(bytes_.end(), extra_, std::byte{0xee});
    return address;
  }

  ledger::Pointer AddBytes(std::span<const std::byte> bytes) {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
    return kBase + bytes_.size() - bytes.size();
  }

  absl::StatusOr<Ledger> Open(const ledger::Root& root = {}) {
    header.root = Add(root);
    std::memcpy(bytes_.data(), &header, sizeof(header));
    return Ledger::Open(std::make_shared<CopiedMemory>(Address{kBase}, bytes_), Address{kBase});
  }

  ledger::ChunkHeader header{.magic = ledger::kMagic, .version = ledger::kVersion, .base = kBase};

 private:
  static constexpr ledger::Pointer kBase = 0x7000'0000;

  uint32_t extra_;
  std::vector<std::byte> bytes_{sizeof(ledger::ChunkHeader)};
};

TEST(LedgerVersions, FieldsFromALaterReleaseAreSkipped) {
  ChunkWriter chunk(24);
  const auto hold = [](ledger::Pointer address) {
    return ledger::Hold{{address, 1, ResourceKind::kMutex, 0, ledger::HoldState::kHeld}};
  };
  const ledger::Pointer holds = chunk.Add(hold(0x10));
  chunk.Add(hold(0x20));
  chunk.Add(ledger::Hold{});
  ledger::Root root{.dropped = 5};
  root.slots = chunk.Add(
      ledger::Slot{.state = ledger::SlotState::kRunning, .holds = holds, .hold_capacity = 3});
  root.incidents =
      chunk.Add(ledger::Incident{.type = IncidentKind::kSyncCall, .count = 1, .held_count = 2});
  chunk.Add(ledger::NamedObject{.name = {"first"}});
  chunk.Add(ledger::NamedObject{.name = {"second"}});
  root.modules = chunk.Add(ledger::Module{.path_size = 8});
  chunk.AddBytes(std::as_bytes(std::span("/bin/cat")));

  const Ledger ledger = chunk.Open(root).value();
  const LedgerThread thread = ledger.Threads().at(0);
  ASSERT_EQ(thread.holds.size(), 2U);
  EXPECT_EQ(thread.holds[1].lock.address, 0x20U);
  EXPECT_EQ(TextOf(ledger.Incidents().at(0).held.at(1).name.text), "second");
  EXPECT_EQ(ledger.Modules().at(0).module.path, "/bin/cat");
  EXPECT_EQ(ledger.DroppedCount(), 5U);
}

TEST(LedgerVersions, FieldsThatTheWriterLackedAre0) {
  const std::vector bytes(2 * sizeof(ledger::Task), std::byte{1});
  const Records records(std::make_shared<CopiedMemory>(Address{}, bytes),
                        {.task = offsetof(ledger::Task, token)});
  const ledger::Task task = records.Read<ledger::Task>(Address{}).value();
  EXPECT_NE(task.since_us, 0U);
  EXPECT_EQ(task.token, 0U);
}

TEST(LedgerVersions, LaterVersionIsRefusedWithTheRemedy) {
  ChunkWriter chunk(0);
  chunk.header.version = ledger::kVersion + 1;
  const absl::Status problem = chunk.Open().status();
  EXPECT_TRUE(absl::IsUnimplemented(problem));
  EXPECT_THAT(std::string(problem.message()), testing::HasSubstr("came with its shim"));
}

TEST(LedgerVersions, OverwrittenSizesAreDamage) {
  for (const uint32_t size : {0U, 8U, UINT32_MAX}) {
    ChunkWriter chunk(0);
    chunk.header.sizes.hold = size;
    EXPECT_TRUE(absl::IsDataLoss(chunk.Open().status())) << size;
  }
}

TEST(LedgerVersions, LogOfVersion1IsUpgraded) {
  const auto entry = [](uint64_t low, uint64_t high) {
    return std::bit_cast<ledger::LogEntry>(std::array{low, high});
  };
  const std::array<char, 16> name = {"fifteen letters"};
  // A rwlock that is read at depth 5 and site 0x1234, and the end of thread 77.
  const std::array written = {entry(0xc005'7f00'0000'1000, 0x1200'1234'0000'0009),
                              entry(0x8000'0000'0000'0000, 77),
                              std::bit_cast<ledger::LogEntry>(name)};
  std::vector<ledger::LogEntry> scratch;
  const std::span<const ledger::LogEntry> log = UpgradeLog(1, written, scratch);
  ASSERT_EQ(log.size(), 3U);
  const ledger::LogEntry read =
      ledger::LockEntry(ledger::LogType::kAcquires,
                        {0x7f00'0000'1000, 9, ResourceKind::kRwlock, ledger::kShared}, 5, 0x1234);
  const auto bytes = [](const ledger::LogEntry& each) {
    return std::bit_cast<std::array<char, 16>>(each);
  };
  EXPECT_EQ(bytes(log[0]), bytes(read));
  EXPECT_EQ(bytes(log[1]), bytes(ledger::ThreadEntry(ledger::LogType::kEnd, 77)));
  EXPECT_EQ(bytes(log[2]), name);
  EXPECT_EQ(UpgradeLog(ledger::kVersion, written, scratch).data(), written.data());
}

}  // namespace
}  // namespace waitgraph::test
