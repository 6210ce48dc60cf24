#include "interpose/core/generations.h"

#include "interpose/abi/ledger.h"
#include "interpose/platform/atomics.h"
#include "interpose/platform/words.h"

namespace waitgraph::shim {
namespace {

constexpr int kBucketBits = 14;
// Generations from here on are a bucket's shared ones.
constexpr uint32_t kFirstShared = ledger::kFirstBatchGeneration / 2;

struct alignas(64) GenerationBucket {
  uint64_t cells[7];  // 0, or [more bits of the address's hash:32][generation:32].
  uint32_t last_given;
  uint32_t shared;  // For locks that found no cell. 0 until one has.
};

GenerationBucket generation_buckets[1 << kBucketBits];

struct GenerationKey {
  explicit GenerationKey(const volatile void* lock)
      : hash(Mix(0, AsWord(lock))), bucket(generation_buckets[hash >> (64 - kBucketBits)]) {}

  uint64_t tag() const { return (hash << kBucketBits >> 32 | 1) << 32; }
  bool IsIn(uint64_t cell) const { return (cell ^ tag()) >> 32 == 0; }

  uint64_t hash;
  GenerationBucket& bucket;
};

WG_NOINLINE uint32_t GiveGeneration(const GenerationKey& key) {
  GenerationBucket& bucket = key.bucket;
  for (uint64_t& cell : bucket.cells) {
    if (Load(cell) == 0)
      CompareAndSwap(cell, 0, key.tag() | (Add(bucket.last_given, 1) % (kFirstShared - 1) + 1));
    if (const uint64_t now = Load(cell); key.IsIn(now)) return static_cast<uint32_t>(now);
  }
  if (Load(bucket.shared) == 0) CompareAndSwap(bucket.shared, 0, 1);
  return kFirstShared + Load(bucket.shared) % kFirstShared;
}

}  // namespace

uint32_t CountedGeneration(const volatile void* lock) {
  const GenerationKey key(lock);
  for (const uint64_t& cell : key.bucket.cells) {
    if (const uint64_t now = Load(cell); key.IsIn(now)) return static_cast<uint32_t>(now);
  }
  return GiveGeneration(key);
}

bool CountNewGeneration(const volatile void* lock) {
  const GenerationKey key(lock);
  bool had_cell = false;
  for (uint64_t& cell : key.bucket.cells) {
    if (!key.IsIn(Load(cell))) continue;
    Store(cell, 0);
    had_cell = true;
  }
  if (Load(key.bucket.shared) == 0) return had_cell;
  // Even a lock with a cell may have had the shared generation before it found one.
  Add(key.bucket.shared, 1);
  return true;
}

}  // namespace waitgraph::shim
