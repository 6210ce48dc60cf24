#include "interpose/core/arena.h"

#include <sys/auxv.h>

#include <algorithm>

#include "interpose/core/ledger_file.h"
#include "interpose/core/monitor_link.h"
#include "interpose/core/short_lock.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

ledger::Root* ledger_root;

namespace {

using ledger::ChunkHeader;

constexpr size_t kFirstChunkSize = size_t{128} << 10;
constexpr size_t kLargestChunkSize = size_t{16} << 20;
constexpr size_t kHistoryCap = size_t{256} << 20;
constexpr size_t kTotalCap = size_t{1} << 30;
constexpr size_t kMaxChunks = 1024;
constexpr size_t kCacheLine = 64;
static_assert(sizeof(ChunkHeader) % kCacheLine == 0);
// After a refusal by the kernel, this many requests fail without asking it again.
constexpr int kRetryAfter = 256;

struct Arena {
  ChunkHeader* current;
  size_t history_size;
  ShortLock growth;  // Guards the rest.
  uint64_t nonce;
  size_t total_size;
  size_t chunk_count;
  int backoff;
  FilePart chunks[kMaxChunks];
};

constinit Arena arena{};

// New with each exec.
uint64_t RandomWord() {
  uint64_t word = 0;
  if (const void* bytes = At<void>(getauxval(AT_RANDOM)))
    __builtin_memcpy(&word, bytes, sizeof(word));
  return word;
}

ChunkHeader* WriteHeader(const FilePart& part, size_t used) {
  auto* chunk = At<ChunkHeader>(part.base);
  *chunk = {.version = ledger::kVersion,
            .pid = OwnPid(),
            .base = part.base,
            .size = part.size,
            .root = ledger_root ? AsWord(ledger_root) : part.base + ledger::kRootOffset,
            .nonce = arena.nonce,
            .used = used};
  Store(chunk->magic, ledger::kMagic);
  return chunk;
}

void UseChunk(const FilePart& part) {
  arena.chunks[arena.chunk_count] = part;
  Add(arena.chunk_count, 1);
  arena.total_size += part.size;
  Store(arena.current, At<ChunkHeader>(part.base));
}

// Starts a chunk whose first `used` bytes are the caller's.
ChunkHeader* AddChunk(size_t used, size_t wanted) {
  if (arena.chunk_count == kMaxChunks) return nullptr;
  int fd = -1;
  FilePart part = MapNextPart(arena.chunks[arena.chunk_count - 1], used, wanted);
  if (part.base == 0) part = MapNewFile(used, wanted, fd);
  if (part.base == 0) return nullptr;
  ChunkHeader* chunk = WriteHeader(part, used);
  if (fd >= 0) {
    const bool is_sent = SendFile(fd);
    Sys(SYS_close, fd);
    // Lists run from the newest record, so one that the monitor cannot read would hide the rest.
    if (!is_sent) {
      Sys(SYS_munmap, part.base, part.size);
      return nullptr;
    }
  }
  UseChunk(part);
  return chunk;
}

// Whoever gave up waiting has counted a drop, and left nothing half done.
void EndGrowth() {
  arena.growth.Recover();
  arena.growth.Release();
}

// A wrapper that the fork interrupted may still write through an old pointer, so the parent's
// chunks are covered with private pages rather than unmapped.
void DetachInheritedChunks() {
  for (size_t i = 0; i < arena.chunk_count; ++i) {
    if (arena.chunks[i].size == 0) continue;
    Sys(SYS_mmap, arena.chunks[i].base, arena.chunks[i].size, PROT_READ | PROT_WRITE,
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
    arena.chunks[i] = {};
  }
}

void* AllocateInCurrentChunk(size_t size) {
  for (;;) {
    ChunkHeader* chunk = Load(arena.current);
    const uint64_t used = Load(chunk->used);
    if (used + size > chunk->size) return nullptr;
    if (CompareAndSwap(chunk->used, used, used + size)) return At<void>(AsWord(chunk) + used);
  }
}

void* AllocateInNewChunk(size_t size) {
  const size_t total = arena.total_size;
  if (total >= kTotalCap) return nullptr;
  if (arena.backoff > 0 && arena.backoff-- > 0) return nullptr;
  ChunkHeader* chunk = AddChunk(sizeof(ChunkHeader) + size, std::min(total, kLargestChunkSize));
  if (chunk != nullptr) return chunk + 1;
  arena.backoff = kRetryAfter;
  if (!MayCall(SYS_mremap)) NoteGap(ledger::Gap::kSandboxed);
  return nullptr;
}

}  // namespace

bool CreateLedger() {
  DetachInheritedChunks();
  arena.nonce = Mix(NowUs(), RandomWord());
  ledger_root = nullptr;
  arena.total_size = arena.history_size = arena.chunk_count = 0;
  arena.backoff = 0;
  arena.growth = {};

  constexpr size_t kUsed = RoundUp(ledger::kRootOffset + sizeof(ledger::Root), kCacheLine);
  const SpareDescriptors spare_descriptors;
  int fd = -1;
  const FilePart part = MapNewFile(kUsed, kFirstChunkSize, fd);
  if (part.base != 0) {
    ledger_root = At<ledger::Root>(WriteHeader(part, kUsed)->root);
    UseChunk(part);
  }
  SendLedger(fd);
  if (fd >= 0) Sys(SYS_close, fd);
  return ledger_root != nullptr;
}

void* Allocate(size_t size, Purpose purpose) {
  size = RoundUp(size, kCacheLine);
  if (purpose == Purpose::kHistory && Load(arena.history_size) >= kHistoryCap) {
    CountDrop();
    return nullptr;
  }
  void* memory = AllocateInCurrentChunk(size);
  if (memory == nullptr && arena.growth.Acquire()) {
    memory = AllocateInCurrentChunk(size);
    if (memory == nullptr) memory = AllocateInNewChunk(size);
    EndGrowth();
  }
  if (memory == nullptr) CountDrop();
  if (memory != nullptr && purpose == Purpose::kHistory) Add(arena.history_size, size);
  return memory;
}

void ReserveRoom() {
  if (!arena.growth.Acquire()) return;
  if (arena.current->size - Load(arena.current->used) < kLargestChunkSize / 2) {
    AddChunk(sizeof(ChunkHeader), kLargestChunkSize);
  }
  EndGrowth();
}

void CountDrop() { Add(ledger_root->dropped, 1); }

void NoteGap(ledger::Gap gap) {
  if (ledger_root != nullptr) __atomic_fetch_or(&ledger_root->gaps, AsWord(gap), __ATOMIC_RELAXED);
}

}  // namespace waitgraph::shim
