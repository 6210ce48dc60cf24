#include "libwaitgraph/analysis/orders/overlap.h"

#include <algorithm>

namespace waitgraph {

std::vector<uint32_t> Overlap::FoldRepeats(std::vector<uint32_t> positions) {
  absl::flat_hash_map<uint32_t, size_t> segment_counts;
  for (const OrderHistory::Segment& segment : history_.segments) ++segment_counts[segment.thread];
  const auto at = [&](uint32_t position) -> const Acquisition& {
    return history_.acquisitions[position];
  };
  std::erase_if(positions,
                [&](uint32_t position) { return segment_counts[ThreadOf(at(position))] == 1; });
  const auto kind_of = [&](uint32_t position) {
    return Acquisition{at(position).nesting, ThreadOf(at(position))}.Key();
  };
  std::ranges::sort(positions, {}, [&](uint32_t position) {
    return std::pair(kind_of(position), history_.segments[at(position).segment].number);
  });
  std::vector<uint32_t> folded;
  for (size_t first = 0, i = 1; i < positions.size(); ++i) {
    if (kind_of(positions[i]) != kind_of(positions[first])) {
      first = i;
      continue;
    }
    const Acquisition& earliest = at(positions[first]);
    repeats_.try_emplace(earliest.Key(), 1, earliest.segment)
        .first->second.push_back(at(positions[i]).segment);
    folded.push_back(positions[i]);
  }
  return folded;
}

std::optional<Excuse> Overlap::ObjectionTo(const Acquisition& newcomer) {
  if (newcomer.nesting.gives_up != 0) return Excuse::kGivesUp;
  if (threads_.contains(ThreadOf(newcomer))) return Excuse::kOneThread;
  if (SharesGate(newcomer)) return Excuse::kGate;
  return CanCoincide(newcomer) ? std::nullopt : std::optional(Excuse::kSequence);
}

bool Overlap::SharesGate(const Acquisition& newcomer) {
  bool shares_gate = false;
  graph_.ForEachHeld(newcomer, [&](const OrderHistory::Nesting& held) {
    const Holders& others = holders_[held.lock];
    shares_gate |= others.writers > 0 || (others.readers > 0 && held.is_shared == 0);
    ++work_;
  });
  return shares_gate;
}

// A segment that ends before another thread's earliest also ends before its later ones, and so can
// be struck out. That makes the work linear in the number of repeats.
bool Overlap::CanCoincide(const Acquisition& newcomer) {
  untried_.clear();
  const auto add = [&](const Acquisition& each) {
    const auto known = repeats_.find(each.Key());
    untried_.push_back(known != repeats_.end() ? std::span<const uint32_t>(known->second)
                                               : std::span(&each.segment, 1));
  };
  add(newcomer);
  std::ranges::for_each(members_, add);
  // The members' earliest segments are known to coincide only if they have no others.
  const bool are_members_settled =
      std::all_of(untried_.begin() + 1, untried_.end(), [](auto each) { return each.size() == 1; });
  for (bool has_struck = true; std::exchange(has_struck, false);) {
    for (size_t one = 0; one < (are_members_settled ? 1 : untried_.size()); ++one) {
      for (size_t other = one + 1; other < untried_.size(); ++other) {
        ++work_;
        for (const auto& [early, late] : {std::pair(one, other), std::pair(other, one)}) {
          if (!sequence_.Precedes(untried_[early].front(), untried_[late].front(), work_)) continue;
          untried_[early] = untried_[early].subspan(1);
          if (untried_[early].empty()) return false;
          has_struck = true;
        }
      }
    }
  }
  return true;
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
