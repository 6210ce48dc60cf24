#include "libwaitgraph/ledger/versions.h"

#include <fmt/format.h>

#include <array>
#include <bit>

namespace waitgraph {
namespace {

// Version 1 does not state these. No later record is smaller.
constexpr ledger::RecordSizes kSizesInVersion1 = {.root = 22'888,
                                                  .slot = 1'832,
                                                  .hold = 112,
                                                  .saved_site = 112,
                                                  .module = 88,
                                                  .label = 128,
                                                  .incident = 512,
                                                  .named_object = 160,
                                                  .tracked = 744,
                                                  .task = 120,
                                                  .claim = 208,
                                                  .command = 8};

constexpr uint32_t kLargestRecord = 16 << 20;

struct LogEntryInVersion1 {
  uint64_t address : 48;
  uint64_t depth : 13;
  uint64_t type : 3;
  uint32_t generation;
  uint32_t site : 24;
  uint32_t kind : 4;
  uint32_t mode : 4;
};

bool ArePlausible(const ledger::RecordSizes& sizes) {
  using Numbers = std::array<uint32_t, sizeof(sizes) / sizeof(uint32_t)>;
  return std::ranges::equal(
      std::bit_cast<Numbers>(sizes), std::bit_cast<Numbers>(kSizesInVersion1),
      [](uint32_t size, uint32_t least) { return size >= least && size <= kLargestRecord; });
}

absl::Status Overwritten() {
  return absl::DataLossError("its ledger cannot be read, or has been overwritten");
}

}  // namespace

absl::StatusOr<ledger::ChunkHeader> ReadChunkHeader(const Memory& memory, Address chunk) {
  std::optional<ledger::ChunkHeader> header = memory.Read<ledger::ChunkHeader>(chunk);
  if (!header || header->magic != ledger::kMagic || header->version == 0) return Overwritten();
  if (header->version > ledger::kVersion) {
    return absl::UnimplementedError(fmt::format(
        "its ledger has version {}, and this waitgraph reads up to {}; use the waitgraph that "
        "came with its shim",
        header->version, ledger::kVersion));
  }
  if (header->version == 1) header->sizes = kSizesInVersion1;
  if (!ArePlausible(header->sizes)) return Overwritten();
  return *header;
}

std::span<const ledger::LogEntry> UpgradeLog(uint32_t version,
                                             std::span<const ledger::LogEntry> written,
                                             std::vector<ledger::LogEntry>& scratch) {
  if (version != 1) return written;
  scratch.assign(written.begin(), written.end());
  for (size_t i = 0; i < scratch.size(); ++i) {
    const auto old = std::bit_cast<LogEntryInVersion1>(scratch[i]);
    const auto type = static_cast<ledger::LogType>(old.type);
    const ledger::Object lock = {old.address, old.generation, static_cast<ResourceKind>(old.kind),
                                 static_cast<uint8_t>(old.mode)};
    scratch[i] = ledger::LockEntry(type, lock, old.depth, old.site);
    if (type == ledger::LogType::kEnd) ++i;  // A thread's name follows.
  }
  return scratch;
}

}  // namespace waitgraph
