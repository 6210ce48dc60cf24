#include "libwaitgraph/analysis/orders/thread_sequence.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxCachedEntries = size_t{2} << 20;

}  // namespace

ThreadSequence::ThreadSequence(const OrderHistory& history) : history_(history) {
  for (const OrderHistory::SegmentEnd& end : history.segment_ends) {
    if (end.is_join) {
      joins_[end.thread].push_back(end);
    } else {
      creators_[end.other] = {end.thread, end.number};
    }
  }
}

bool ThreadSequence::AreInSequence(uint32_t one, uint32_t other, uint64_t& work) {
  return Precedes(one, other, work) || Precedes(other, one, work);
}

bool ThreadSequence::Precedes(uint32_t earlier, uint32_t later, uint64_t& work) {
  if (cached_entries_ > kMaxCachedEntries) {
    pasts_.clear();
    cached_entries_ = 0;
  }
  const auto [past, is_new] = pasts_.try_emplace(later);
  if (is_new) {
    past->second = PastOf(history_.segments[later], work);
    cached_entries_ += past->second.size();
  }
  const auto [thread, number] = history_.segments[earlier];
  const auto last = past->second.find(thread);
  return last != past->second.end() && number <= last->second;
}

ThreadSequence::Past ThreadSequence::PastOf(const OrderHistory::Segment& segment,
                                            uint64_t& work) const {
  Past past;
  std::vector<OrderHistory::Segment> pending{segment};
  while (!pending.empty()) {
    const auto [thread, number] = pending.back();
    pending.pop_back();
    ++work;
    const auto [last, is_new] = past.try_emplace(thread, number);
    if (!is_new && last->second >= number) continue;
    const uint32_t first_unseen = is_new ? 0 : last->second;
    last->second = number;
    if (const auto creator = creators_.find(thread); is_new && creator != creators_.end()) {
      pending.push_back(creator->second);
    }
    const auto joins = joins_.find(thread);
    if (joins == joins_.end()) continue;
    for (const OrderHistory::SegmentEnd& join : joins->second) {
      if (join.number >= number) break;
      if (join.number >= first_unseen) pending.push_back({join.other, UINT32_MAX});
    }
  }
  return past;
}

}  // namespace waitgraph
