#include "libwaitgraph/analysis/orders/thread_sequence.h"

#include <algorithm>
#include <span>

namespace waitgraph {
namespace {

constexpr size_t kMaxCachedEntries = size_t{2} << 20;
constexpr size_t kEntriesPerPast = 8;  // What an empty one costs.
constexpr int kGenerationsTried = 4;
// Past this, a signal that has a rival is taken to order nothing.
constexpr uint64_t kWorkForRivals = 2'000'000;

}  // namespace

bool ThreadSequence::Precedes(uint32_t earlier, uint32_t later, uint64_t& work) {
  if (!std::exchange(is_prepared_, true)) Prepare();
  const OrderHistory::Segment& first = history_.segments[earlier];
  if (FollowsDirectly(first, history_.segments[later], work)) return true;
  const Past& past = PastOf(history_.segments[later].thread, history_.segments[later].number, work);
  const auto ended = past.find(first.thread);
  if (ended != past.end() && first.last < ended->second) return true;
  return !initialisers_.empty() && std::ranges::any_of(past, [&](const auto& each) {
    const auto run = initialisers_.find(each.first);
    return run != initialisers_.end() && run->second.thread == first.thread &&
           run->second.number <= first.number && first.last <= run->second.last;
  });
}

// A thread for each request has all the earlier ones in its past, which this spares tracing.
bool ThreadSequence::FollowsDirectly(const OrderHistory::Segment& first,
                                     OrderHistory::Segment later, uint64_t& work) const {
  for (int generation = 0; generation < kGenerationsTried; ++generation) {
    ++work;
    const auto waits = waits_.find(later.thread);
    if (waits == waits_.end()) return false;
    const auto rising = waits->second.rising_by_source.find(first.thread);
    if (rising != waits->second.rising_by_source.end()) {
      const auto end =
          std::ranges::upper_bound(rising->second, later.number, {}, &Sequence::number);
      if (end != rising->second.begin() && first.last < end[-1]->segments) return true;
    }
    const Sequence& start = *waits->second.all.front();
    if (start.number != 0) return false;
    later = {start.source, start.segments - 1};
  }
  return false;
}

// Rivals are judged by the sequences that have none.
void ThreadSequence::Prepare() {
  absl::flat_hash_map<uint32_t, std::vector<const OrderHistory::Rival*>> rivals;
  for (const OrderHistory::Rival& rival : history_.rivals) rivals[rival.channel].push_back(&rival);
  for (const auto& [id, run] : history_.initialisers) initialisers_[id] = run;
  std::vector<const Sequence*> certain;
  std::vector<const Sequence*> contested;
  for (const Sequence& sequence : history_.sequences) {
    if (sequence.is_signal && !counts_signals_) continue;
    const auto known = rivals.find(sequence.channel);
    const bool is_contested =
        known != rivals.end() && std::ranges::any_of(known->second, [&](const auto* rival) {
          return Contests(*rival, sequence);
        });
    (is_contested ? contested : certain).push_back(&sequence);
  }
  Index(certain);
  if (contested.empty()) return;
  uint64_t work = 0;
  for (const Sequence* sequence : contested) {
    const auto could_stand_in = [&](const OrderHistory::Rival* rival) {
      return Contests(*rival, *sequence) && !ComesTooLate(*rival, *sequence, work);
    };
    if (work < kWorkForRivals && std::ranges::none_of(rivals[sequence->channel], could_stand_in))
      certain.push_back(sequence);
  }
  Index(certain);
}

bool ThreadSequence::Contests(const OrderHistory::Rival& rival, const Sequence& sequence) {
  const bool follows_wait = rival.thread == sequence.thread && rival.number >= sequence.number;
  return rival.is_lock ||
         (rival.turn > sequence.turn && rival.thread != sequence.source && !follows_wait);
}

bool ThreadSequence::ComesTooLate(const OrderHistory::Rival& rival, const Sequence& sequence,
                                  uint64_t& work) {
  if (rival.is_lock) return false;
  const Past& past = PastOf(rival.thread, rival.number, work);
  const auto ended = [&](uint32_t thread) { return past.contains(thread) ? past.at(thread) : 0; };
  return ended(sequence.source) >= sequence.segments || ended(sequence.thread) > sequence.number;
}

void ThreadSequence::Index(std::vector<const Sequence*> sequences) {
  waits_.clear();
  pasts_.clear();
  std::ranges::sort(sequences, {}, &Sequence::number);
  for (const Sequence* sequence : sequences) {
    Waits& waits = waits_[sequence->thread];
    std::vector<const Sequence*>& rising = waits.rising_by_source[sequence->source];
    if (!rising.empty() && rising.back()->segments >= sequence->segments) continue;
    rising.push_back(sequence);
    waits.all.push_back(sequence);
  }
}

const ThreadSequence::Past& ThreadSequence::PastOf(uint32_t thread, uint32_t number,
                                                   uint64_t& work) {
  if (cached_entries_ > kMaxCachedEntries) {
    pasts_.clear();
    cached_entries_ = 0;
  }
  const auto [past, is_new] = pasts_.try_emplace(std::pair(thread, number));
  if (is_new) {
    past->second = TracePast(thread, number, work);
    cached_entries_ += past->second.size() + kEntriesPerPast;
  }
  return past->second;
}

ThreadSequence::Past ThreadSequence::TracePast(uint32_t first_thread, uint32_t number,
                                               uint64_t& work) const {
  Past past;
  std::vector<std::pair<uint32_t, uint32_t>> pending = {{first_thread, number + 1}};
  while (!pending.empty()) {
    const auto [thread, segments] = pending.back();
    pending.pop_back();
    ++work;
    uint32_t& known = past[thread];
    if (known >= segments) continue;
    const uint32_t seen = std::exchange(known, segments);
    const auto waits = waits_.find(thread);
    if (waits == waits_.end()) continue;
    const auto unseen = [seen, end = segments](const std::vector<const Sequence*>& list) {
      return std::span(std::ranges::lower_bound(list, seen, {}, &Sequence::number),
                       std::ranges::lower_bound(list, end, {}, &Sequence::number));
    };
    // Only the last from each source matters, which is quicker to find among many from a few.
    if (const auto all = unseen(waits->second.all);
        all.size() <= waits->second.rising_by_source.size()) {
      for (const Sequence* each : all) pending.emplace_back(each->source, each->segments);
      continue;
    }
    for (const auto& [source, rising] : waits->second.rising_by_source) {
      if (const auto some = unseen(rising); !some.empty())
        pending.emplace_back(source, some.back()->segments);
      ++work;
    }
  }
  return past;
}

}  // namespace waitgraph
