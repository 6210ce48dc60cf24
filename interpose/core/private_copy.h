// Records that must cross a fork. The ledger is shared memory that the parent goes on changing, so
// they are copied to private memory first.
#pragma once

#include <cstddef>
#include <span>

#include "interpose/platform/sys.h"

namespace waitgraph::shim {

template <typename Record>
class PrivateCopy {
 public:
  // Calls `for_each` twice: to count, and to copy.
  template <typename ForEach>
  void Fill(ForEach for_each) {
    Discard();
    for_each([&](const Record&) { ++capacity_; });
    if (capacity_ == 0) return;
    capacity_ += kSlack;
    records_ = static_cast<Record*>(MapPrivate(capacity_ * sizeof(Record)));
    if (records_ == nullptr) return;
    for_each([&](const Record& record) {
      if (size_ < capacity_) records_[size_++] = record;
    });
  }

  template <typename Predicate>
  void KeepIf(Predicate keeps) {
    size_t kept = 0;
    for (const Record& record : records()) {
      if (keeps(record)) records_[kept++] = record;
    }
    size_ = kept;
  }

  void Discard() {
    if (records_ != nullptr) Sys(SYS_munmap, records_, capacity_ * sizeof(Record));
    *this = {};
  }

  std::span<const Record> records() const { return {records_, size_}; }

 private:
  static constexpr size_t kSlack = 64;  // Other threads go on between the two passes.

  Record* records_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace waitgraph::shim
