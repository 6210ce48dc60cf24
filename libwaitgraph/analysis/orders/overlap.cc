#include "libwaitgraph/analysis/orders/overlap.h"

#include <algorithm>

namespace waitgraph {

std::optional<Excuse> Overlap::ObjectionTo(const Acquisition& newcomer) {
  if (newcomer.nesting.gives_up != 0) return Excuse::kGivesUp;
  if (threads_.contains(ThreadOf(newcomer))) return Excuse::kOneThread;
  bool shares_gate = false;
  graph_.ForEachHeld(newcomer, [&](const OrderHistory::Nesting& held) {
    const Holders& others = holders_[held.lock];
    shares_gate |= others.writers > 0 || (others.readers > 0 && held.is_shared == 0);
    ++work_;
  });
  if (shares_gate) return Excuse::kGate;
  work_ += members_.size();
  const bool is_in_sequence = std::ranges::any_of(members_, [&](const Acquisition& member) {
    return sequence_.AreInSequence(member.segment, newcomer.segment, work_);
  });
  return is_in_sequence ? std::optional(Excuse::kSequence) : std::nullopt;
}

void Overlap::Push(const Acquisition& newcomer) {
  members_.push_back(newcomer);
  threads_.insert(ThreadOf(newcomer));
  Count(newcomer, 1);
}

void Overlap::ShrinkTo(size_t size) {
  for (; members_.size() > size; members_.pop_back()) {
    threads_.erase(ThreadOf(members_.back()));
    Count(members_.back(), -1);
  }
}

void Overlap::Count(const Acquisition& acquisition, int change) {
  graph_.ForEachHeld(acquisition, [&](const OrderHistory::Nesting& held) {
    (held.is_shared != 0 ? holders_[held.lock].readers : holders_[held.lock].writers) += change;
  });
}

}  // namespace waitgraph
