// Which parts of threads' lives are in sequence under every schedule.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "libwaitgraph/model/order_history.h"

namespace waitgraph {

class ThreadSequence {
 public:
  // Without `counts_signals`, only creation and joining count.
  ThreadSequence(const OrderHistory& history, bool counts_signals)
      : history_(history), counts_signals_(counts_signals) {}

  // For segments of two different threads. Adds what it has done to `work`.
  bool Precedes(uint32_t earlier, uint32_t later, uint64_t& work);

 private:
  using Sequence = OrderHistory::Sequence;

  // For each thread or initialiser, how many of its segments end before something starts.
  using Past = absl::flat_hash_map<uint32_t, uint32_t>;

  // What one thread has waited for, by `number`.
  struct Waits {
    std::vector<const Sequence*> all;
    absl::flat_hash_map<uint32_t, std::vector<const Sequence*>> rising_by_source;
  };

  // Whether `later`, or one of its thread's nearest creators, has itself waited for `first`.
  bool FollowsDirectly(const OrderHistory::Segment& first, OrderHistory::Segment later,
                       uint64_t& work) const;

  void Prepare();
  void Index(std::vector<const Sequence*> sequences);

  // Whether a later signal came from a third thread or the waiter itself, or the channel is a lock.
  static bool Contests(const OrderHistory::Rival& rival, const Sequence& sequence);

  // Whether the rival can signal only once the source has, or once the wait is over.
  bool ComesTooLate(const OrderHistory::Rival& rival, const Sequence& sequence, uint64_t& work);

  const Past& PastOf(uint32_t thread, uint32_t number, uint64_t& work);
  Past TracePast(uint32_t first_thread, uint32_t number, uint64_t& work) const;

  const OrderHistory& history_;
  bool counts_signals_;
  bool is_prepared_ = false;
  absl::flat_hash_map<uint32_t, Waits> waits_;
  absl::flat_hash_map<uint32_t, OrderHistory::Segment> initialisers_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, Past> pasts_;
  size_t cached_entries_ = 0;
};

}  // namespace waitgraph
