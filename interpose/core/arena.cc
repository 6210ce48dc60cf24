#include "interpose/core/arena.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "interpose/core/monitor_link.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

ledger::Root* ledger_root;

namespace {

using ledger::ChunkHeader;

constexpr size_t kFirstChunkSize = size_t{128} << 10;
constexpr size_t kLargestChunkSize = size_t{16} << 20;
constexpr size_t kHistoryCap = size_t{256} << 20;
constexpr size_t kLiveStateCap = size_t{1} << 30;
constexpr size_t kMaxChunks = 1024;
constexpr size_t kCacheLine = 64;
static_assert(sizeof(ChunkHeader) % kCacheLine == 0);
// After a refusal by the kernel, this many requests fail without asking it again.
constexpr int kRetryAfter = 256;

struct Mapping {
  uint64_t base;
  size_t size;
};

struct Arena {
  ChunkHeader* current;
  uint64_t nonce;
  size_t total_size;
  size_t chunk_count;
  int backoff;
  Mapping chunks[kMaxChunks];
};

Arena arena;

// Sizing a memfd past this limit would kill the program with SIGXFSZ.
size_t FileSizeLimit() {
  rlimit limit{};
  if (Sys(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit) != 0) return 0;
  return limit.rlim_cur / kPageSize * kPageSize;
}

// A new chunk whose first `used` bytes are the caller's.
ChunkHeader* CreateChunk(size_t wanted_size, size_t used) {
  const size_t size = std::min(std::max(wanted_size, RoundUp(used, kPageSize)), FileSizeLimit());
  if (size < used || Load(arena.chunk_count) >= kMaxChunks) return nullptr;
  const long fd = Sys(SYS_memfd_create, ledger::kChunkName, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (fd < 0) return nullptr;
  long base = Sys(SYS_ftruncate, fd, size);
  // The seal lets the monitor map the chunk with no fear of SIGBUS.
  if (base == 0) base = Sys(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
  if (base == 0) base = Sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  ChunkHeader* chunk = nullptr;
  if (base > 0) {
    chunk = At<ChunkHeader>(AsWord(base));
    *chunk = {.magic = ledger::kMagic,
              .version = ledger::kVersion,
              .pid = OwnPid(),
              .base = AsWord(base),
              .size = size,
              .root = ledger_root ? AsWord(ledger_root) : AsWord(base) + ledger::kRootOffset,
              .nonce = arena.nonce,
              .used = used};
    const size_t index = Add(arena.chunk_count, 1);
    if (index < kMaxChunks) arena.chunks[index] = {AsWord(base), size};
    Add(arena.total_size, size);
    SendChunk(static_cast<int>(fd));
  }
  Sys(SYS_close, fd);
  return chunk;
}

// A wrapper that the fork interrupted may still write through an old pointer, so the parent's
// chunks are covered with private pages rather than unmapped.
void DetachInheritedChunks() {
  for (size_t i = 0; i < std::min(arena.chunk_count, kMaxChunks); ++i) {
    if (arena.chunks[i].size == 0) continue;
    Sys(SYS_mmap, arena.chunks[i].base, arena.chunks[i].size, PROT_READ | PROT_WRITE,
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
    arena.chunks[i] = {};
  }
}

void* AllocateInNewChunk(size_t size, Purpose purpose) {
  const size_t total = Load(arena.total_size);
  if (total >= (purpose == Purpose::kHistory ? kHistoryCap : kLiveStateCap)) return nullptr;
  if (Load(arena.backoff) > 0 && Add(arena.backoff, -1) > 0) return nullptr;
  ChunkHeader* chunk = CreateChunk(std::min(total, kLargestChunkSize), sizeof(ChunkHeader) + size);
  if (chunk == nullptr) {
    Store(arena.backoff, kRetryAfter);
    return nullptr;
  }
  Store(arena.current, chunk);
  return chunk + 1;
}

}  // namespace

bool CreateLedger() {
  DetachInheritedChunks();
  timespec now{};
  Sys(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  arena.nonce = Mix(AsWord(now.tv_sec), AsWord(now.tv_nsec));
  ledger_root = nullptr;
  arena.total_size = arena.chunk_count = 0;
  arena.backoff = 0;
  arena.current =
      CreateChunk(kFirstChunkSize, RoundUp(ledger::kRootOffset + sizeof(ledger::Root), kCacheLine));
  if (arena.current == nullptr) return false;
  ledger_root = At<ledger::Root>(AsWord(arena.current) + ledger::kRootOffset);
  return true;
}

void* Allocate(size_t size, Purpose purpose) {
  size = RoundUp(size, kCacheLine);
  for (;;) {
    ChunkHeader* chunk = Load(arena.current);
    const uint64_t used = Load(chunk->used);
    if (used + size > chunk->size) break;
    if (CompareAndSwap(chunk->used, used, used + size)) return At<void>(AsWord(chunk) + used);
  }
  void* memory = AllocateInNewChunk(size, purpose);
  if (memory == nullptr) CountDrop();
  return memory;
}

void CountDrop() { Add(ledger_root->dropped, 1); }

}  // namespace waitgraph::shim
