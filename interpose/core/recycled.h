// Ledger records that come and go. The caller holds a ShortLock.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/core/arena.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

// A Record has a `chain` pointer, which this uses while the record is idle.
template <typename Record, size_t kMaxRecords>
class Pool {
 public:
  // A used record is as it was left. `on_new` sees a new one. Without room: null, and a drop.
  template <typename OnNew>
  Record* Take(OnNew on_new) {
    if (Record* record = idle_) {
      idle_ = record->chain;
      return record;
    }
    if (count_ == kMaxRecords) {
      CountDrop();
      return nullptr;
    }
    auto* record = NewRecord<Record>(Purpose::kHistory);
    if (record == nullptr) return nullptr;
    ++count_;
    on_new(*record);
    return record;
  }

  void Give(Record& record) {
    record.chain = idle_;
    idle_ = &record;
  }

  bool was_used() const { return count_ > 0; }

 private:
  Record* idle_ = nullptr;
  size_t count_ = 0;
};

// The record that `reference` was copied from the `self` of. Null if it has passed to another.
template <typename Record>
Record* RecordOf(const ledger::Object& reference) {
  auto* record = At<Record>(reference.address);
  return record != nullptr && IsSameObject(record->self, reference) ? record : nullptr;
}

// Finds records by a key. It uses their `chain` and `key`.
template <typename Record, size_t kBits>
class Index {
 public:
  void Reset() {
    if (buckets_ != nullptr) Sys(SYS_munmap, buckets_, kBytes);
    buckets_ = nullptr;
  }

  // Call before the first Add. Without room: false, and a drop.
  bool Prepare() {
    if (buckets_ == nullptr) buckets_ = static_cast<Record**>(MapPrivate(kBytes));
    if (buckets_ == nullptr) CountDrop();
    return buckets_ != nullptr;
  }

  void Add(Record& record, uint64_t key) {
    record.key = key;
    record.chain = Bucket(key);
    Bucket(key) = &record;
  }

  void Remove(const Record& record) {
    Record** at = &Bucket(record.key);
    while (*at != nullptr && *at != &record) at = &(*at)->chain;
    if (*at != nullptr) *at = record.chain;
  }

  // The newest with this key, or null.
  Record* Find(uint64_t key) const {
    if (buckets_ == nullptr) return nullptr;
    Record* record = Bucket(key);
    while (record != nullptr && record->key != key) record = record->chain;
    return record;
  }

 private:
  static constexpr size_t kBytes = sizeof(uint64_t) << kBits;

  Record*& Bucket(uint64_t key) const { return buckets_[Mix(0, key) >> (64 - kBits)]; }

  Record** buckets_ = nullptr;
};

}  // namespace waitgraph::shim
