// The monitor's own mappings of one ledger, which outlive the process that wrote it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "interpose/abi/ledger.h"
#include "libwaitgraph/model/address_space.h"

namespace waitgraph {

// One memfd of a ledger, in which chunks follow each other. It is mapped as far as it has been
// written, and needs no descriptor for that.
class ChunkFile {
 public:
  struct Chunk {
    Address base{};  // In the process.
    std::span<std::byte> bytes;
  };

  // Null, with the reason in errno, unless `fd` is a memfd that cannot shrink under us and that
  // starts like a chunk.
  static std::optional<ChunkFile> Map(int fd);

  const ledger::ChunkHeader& header() const { return header_; }  // Of the first chunk.

  // Each chunk once, in order. Null if there is no other yet, or if `error` says why not.
  std::optional<Chunk> NextChunk();
  int error() const { return error_; }

 private:
  struct Unmap {
    size_t size;
    void operator()(std::byte* start) const;
  };

  ledger::ChunkHeader header_{};
  std::vector<std::unique_ptr<std::byte, Unmap>> mappings_;
  std::byte* next_page_ = nullptr;  // The first that belongs to no chunk that has been handed out.
  size_t rest_ = 0;                 // Of the file, from there.
  int error_ = 0;
};

class ChunkMemory final : public Memory {
 public:
  void Add(ChunkFile file);
  uint32_t version() const { return version_; }

  // From `address` to the end of its chunk. Empty if it is in none.
  std::span<std::byte> BytesFrom(Address address) const;

  size_t ReadSome(Address address, std::span<std::byte> into) const override;

  // With which a chunk could not be mapped, or 0.
  int Error() const;

 private:
  std::span<std::byte> KnownBytesFrom(Address address) const;
  void MapNewChunks() const;

  // A chunk is found when something points into it.
  mutable std::vector<ChunkFile> files_;
  mutable std::map<Address, std::span<std::byte>, std::greater<>> chunks_;  // By their base.
  uint32_t version_ = ledger::kVersion;
};

}  // namespace waitgraph
