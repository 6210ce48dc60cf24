#include "libwaitgraph/capture/history/implied_orders.h"

#include <algorithm>
#include <numeric>

#include "libwaitgraph/model/lock_graph.h"

namespace waitgraph {
namespace {

// The longest path through the locks is a spine. One lock implies another if it reaches the spine
// no later than where the spine reaches the other.
class Spine {
 public:
  explicit Spine(const OrderHistory& history)
      : history_(history),
        component_(LockComponents(history, TryLocks::kIgnore)),
        starts_(history.nestings.size() + 1),
        outers_(history.nestings.size()),
        joins_(history.locks.size(), {UINT32_MAX}),
        leaves_(history.locks.size()),
        is_witness_(history.acquisitions.size()) {
    for (const OrderHistory::Acquisition& each : history.acquisitions) {
      if (each.nesting.outer != OrderHistory::kNoNesting) ++starts_[each.nesting.outer + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::iota(outers_.begin(), outers_.end(), 0);
    std::ranges::sort(outers_, std::greater(),
                      [&](uint32_t outer) { return component_[history.nestings[outer].lock]; });
    LayOut();
    ForEachEdge([&](uint32_t from, uint32_t to, uint32_t position) {
      if (leaves_[from].step > leaves_[to].step) leaves_[to] = {leaves_[from].step, position};
    });
    std::ranges::reverse(outers_);
    ForEachEdge([&](uint32_t from, uint32_t to, uint32_t position) {
      if (joins_[to].step < joins_[from].step) joins_[from] = {joins_[to].step, position};
    });
    for (const std::vector<Link>* links : {&joins_, &leaves_}) {
      for (const Link& link : *links) {
        if (link.position != kNone) is_witness_[link.position] = true;
      }
    }
  }

  // Whether it is on one of the paths that `Implies` relies on.
  bool IsWitness(size_t position) const { return is_witness_[position]; }

  bool Implies(uint32_t from, uint32_t to) const {
    return from != to && joins_[from].step <= leaves_[to].step;
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Link {
    uint32_t step = 0;          // Along the spine, from 1.
    uint32_t position = kNone;  // Of the acquisition that leads towards it.
  };

  // Those on no cycle, in the order of `outers_`.
  void ForEachEdge(auto visit) const {
    for (const uint32_t outer : outers_) {
      const uint32_t from = history_.nestings[outer].lock;
      for (uint32_t position = starts_[outer]; position < starts_[outer + 1]; ++position) {
        const OrderHistory::Nesting& taken = history_.acquisitions[position].nesting;
        if (taken.gives_up == 0 && component_[from] != component_[taken.lock])
          visit(from, taken.lock, position);
      }
    }
  }

  void LayOut() {
    std::vector<Link> longest(history_.locks.size(), {1});
    ForEachEdge([&](uint32_t from, uint32_t to, uint32_t position) {
      if (longest[from].step >= longest[to].step) longest[to] = {longest[from].step + 1, position};
    });
    auto lock =
        static_cast<size_t>(std::ranges::max_element(longest, {}, &Link::step) - longest.begin());
    for (;;) {
      const auto [step, position] = longest[lock];
      joins_[lock] = leaves_[lock] = {step};
      if (position == kNone) return;
      is_witness_[position] = true;
      lock = history_.nestings[history_.acquisitions[position].nesting.outer].lock;
    }
  }

  const OrderHistory& history_;
  std::vector<uint32_t> component_;
  std::vector<uint32_t> starts_;  // By nesting: the first acquisition that was made under it.
  std::vector<uint32_t> outers_;  // The nestings, as the edges lead or against them.
  std::vector<Link> joins_;       // By lock: the first step that it reaches.
  std::vector<Link> leaves_;      // By lock: the last step that reaches it.
  std::vector<bool> is_witness_;
};

}  // namespace

void DropImpliedOrders(OrderHistory& history) {
  if (history.acquisitions.empty()) return;
  const Spine spine(history);
  const auto is_implied = [&](const OrderHistory::Nesting& taken) {
    // Such a lock's writers matter even where they close no cycle.
    if (history.locks[taken.lock].prefers_writers) return false;
    for (uint32_t at = taken.outer; at != OrderHistory::kNoNesting;
         at = history.nestings[at].outer) {
      if (!spine.Implies(history.nestings[at].lock, taken.lock)) return false;
    }
    return true;
  };
  size_t kept = 0;
  for (size_t position = 0; position < history.acquisitions.size(); ++position) {
    const OrderHistory::Acquisition each = history.acquisitions[position];
    if (spine.IsWitness(position)) {
      history.locks[each.nesting.lock].has_implied_orders = true;
      history.locks[history.nestings[each.nesting.outer].lock].has_implied_orders = true;
    } else if (is_implied(each.nesting)) {
      continue;
    }
    history.acquisitions[kept++] = each;
  }
  history.acquisitions.resize(kept);
}

}  // namespace waitgraph
