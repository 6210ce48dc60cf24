#include "libwaitgraph/ledger/chunks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cstring>

namespace waitgraph {

std::optional<Chunk> MapChunk(int fd) {
  struct stat info {};
  const int seals = fcntl(fd, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(fd, &info) != 0) return std::nullopt;
  Chunk chunk{{}, SharedMapping(fd, static_cast<size_t>(info.st_size), PROT_READ | PROT_WRITE)};
  if (chunk.mapping.bytes().size() < sizeof(chunk.header)) return std::nullopt;
  std::memcpy(&chunk.header, chunk.mapping.bytes().data(), sizeof(chunk.header));
  if (chunk.header.magic != ledger::kMagic) return std::nullopt;
  return chunk;
}

void ChunkMemory::Add(Chunk chunk) {
  version_ = chunk.header.version;
  chunks_.insert_or_assign(Address{chunk.header.base}, std::move(chunk.mapping));
}

std::span<std::byte> ChunkMemory::BytesFrom(Address address) const {
  const auto chunk = chunks_.lower_bound(address);
  if (chunk == chunks_.end()) return {};
  const std::span<std::byte> bytes = chunk->second.bytes();
  return bytes.subspan(std::min<uint64_t>(Raw(address) - Raw(chunk->first), bytes.size()));
}

size_t ChunkMemory::ReadSome(Address address, std::span<std::byte> into) const {
  const std::span<std::byte> from = BytesFrom(address);
  const size_t size = std::min(into.size(), from.size());
  std::copy_n(from.begin(), size, into.begin());
  std::atomic_thread_fence(std::memory_order_acquire);
  return size;
}

}  // namespace waitgraph
