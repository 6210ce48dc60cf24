#include "libwaitgraph/ledger/chunks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace waitgraph {
namespace {

size_t SystemPageSize() { return static_cast<size_t>(getpagesize()); }

std::optional<ledger::ChunkHeader> HeaderAt(std::byte* page) {
  auto& shared = *reinterpret_cast<ledger::ChunkHeader*>(page);
  if (std::atomic_ref(shared.magic).load() != ledger::kMagic) return std::nullopt;
  return shared;
}

}  // namespace

void ChunkFile::Unmap::operator()(std::byte* start) const { munmap(start, size); }

std::optional<ChunkFile> ChunkFile::Map(int fd) {
  struct stat info {};
  ChunkFile file;
  const int seals = fcntl(fd, F_GET_SEALS);
  if (seals < 0 || fstat(fd, &info) != 0) return std::nullopt;
  const ssize_t size = pread(fd, &file.header_, sizeof(file.header_), 0);
  if (size < 0) return std::nullopt;
  file.rest_ = static_cast<size_t>(info.st_size);
  if ((seals & F_SEAL_SHRINK) == 0 || size != sizeof(file.header_) ||
      file.header_.magic != ledger::kMagic || file.header_.size > file.rest_) {
    errno = EBADMSG;
    return std::nullopt;
  }
  const size_t length = file.header_.size + SystemPageSize();
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (start == MAP_FAILED) return std::nullopt;
  file.next_page_ =
      file.mappings_.emplace_back(static_cast<std::byte*>(start), Unmap{length}).get();
  return file;
}

// Each mapping reaches one page past its chunk, where the next header will be. With an old size of
// 0, mremap maps the same file once more from there.
std::optional<ChunkFile::Chunk> ChunkFile::NextChunk() {
  const bool is_first = next_page_ == mappings_.front().get();
  if (rest_ < sizeof(header_)) return std::nullopt;
  const std::optional<ledger::ChunkHeader> header = is_first ? header_ : HeaderAt(next_page_);
  if (!header) return std::nullopt;
  if (header->size < sizeof(header_) || header->size > rest_) {
    error_ = EBADMSG;
    return std::nullopt;
  }
  std::byte* bytes = next_page_;
  if (!is_first) {
    const size_t length = header->size + SystemPageSize();
    void* start = mremap(next_page_, 0, length, MREMAP_MAYMOVE);
    if (start == MAP_FAILED) {
      error_ = errno;
      return std::nullopt;
    }
    bytes = mappings_.emplace_back(static_cast<std::byte*>(start), Unmap{length}).get();
  }
  next_page_ = bytes + header->size;
  rest_ = header->size % SystemPageSize() == 0 ? rest_ - header->size : 0;
  return Chunk{Address{header->base}, {bytes, header->size}};
}

void ChunkMemory::Add(ChunkFile file) {
  version_ = file.header().version;
  files_.push_back(std::move(file));
  MapNewChunks();
}

void ChunkMemory::MapNewChunks() const {
  for (ChunkFile& file : files_) {
    while (const auto chunk = file.NextChunk()) chunks_.insert_or_assign(chunk->base, chunk->bytes);
  }
}

std::span<std::byte> ChunkMemory::KnownBytesFrom(Address address) const {
  const auto chunk = chunks_.lower_bound(address);
  if (chunk == chunks_.end()) return {};
  const std::span<std::byte> bytes = chunk->second;
  return bytes.subspan(std::min<uint64_t>(Raw(address) - Raw(chunk->first), bytes.size()));
}

std::span<std::byte> ChunkMemory::BytesFrom(Address address) const {
  if (const std::span<std::byte> bytes = KnownBytesFrom(address); !bytes.empty()) return bytes;
  MapNewChunks();
  return KnownBytesFrom(address);
}

size_t ChunkMemory::ReadSome(Address address, std::span<std::byte> into) const {
  const std::span<std::byte> from = BytesFrom(address);
  const size_t size = std::min(into.size(), from.size());
  std::copy_n(from.begin(), size, into.begin());
  std::atomic_thread_fence(std::memory_order_acquire);
  return size;
}

int ChunkMemory::Error() const {
  MapNewChunks();
  const auto failed = std::ranges::find_if(files_, &ChunkFile::error);
  return failed != files_.end() ? failed->error() : 0;
}

}  // namespace waitgraph
