// Which parts of threads' lives creation and joining put in sequence.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "libwaitgraph/model/order_history.h"

namespace waitgraph {

class ThreadSequence {
 public:
  explicit ThreadSequence(const OrderHistory& history);

  // For segments of two different threads. Adds what it has done to `work`.
  bool AreInSequence(uint32_t one, uint32_t other, uint64_t& work);

 private:
  // For each thread, the last of its segments that ends before something starts.
  using Past = absl::flat_hash_map<uint32_t, uint32_t>;

  bool Precedes(uint32_t earlier, uint32_t later, uint64_t& work);
  Past PastOf(const OrderHistory::Segment& segment, uint64_t& work) const;

  const OrderHistory& history_;
  absl::flat_hash_map<uint32_t, OrderHistory::Segment> creators_;
  absl::flat_hash_map<uint32_t, std::vector<OrderHistory::SegmentEnd>> joins_;
  absl::flat_hash_map<uint32_t, Past> pasts_;
  size_t cached_entries_ = 0;
};

}  // namespace waitgraph
