// The monitor's own mappings of one ledger, which outlive the process that wrote it.
#pragma once

#include <map>
#include <optional>

#include "interpose/abi/ledger.h"
#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {

struct Chunk {
  ledger::ChunkHeader header;
  SharedMapping mapping;
};

// Null unless `fd` is a memfd that cannot shrink under us and that starts like a chunk.
std::optional<Chunk> MapChunk(int fd);

class ChunkMemory final : public Memory {
 public:
  void Add(Chunk chunk);
  uint32_t version() const { return version_; }

  // From `address` to the end of its chunk. Empty if it is in none.
  std::span<std::byte> BytesFrom(Address address) const;

  size_t ReadSome(Address address, std::span<std::byte> into) const override;

 private:
  std::map<Address, SharedMapping, std::greater<>> chunks_;  // By their start in the process.
  uint32_t version_ = ledger::kVersion;
};

}  // namespace waitgraph
