#include "libwaitgraph/monitor/departed_holders.h"

#include <algorithm>

#include "libwaitgraph/capture/waits/shared_wakers.h"

namespace waitgraph {
namespace {

bool HoldsSharedLock(const LedgerThread& thread) {
  return std::ranges::any_of(thread.holds, [](const ledger::Hold& hold) {
    return (hold.lock.mode & ledger::kProcessShared) != 0;
  });
}

bool WaitsUnderSharedLock(const LedgerThread& thread) {
  return !thread.waits.empty() && thread.waits.back().object.kind == ledger::Kind::kCondvar &&
         (thread.waits.back().mutex.mode & ledger::kProcessShared) != 0;
}

bool MayBeMissed(const WatchedProcess& process) {
  const Ledger& ledger = process.ledger();
  const std::vector<LedgerThread> threads = ledger.Threads();
  return std::ranges::any_of(threads, HoldsSharedLock) ||
         (!ledger.SharedSignalled().empty() && process.handle().HasExited() &&
          (!ledger.IsExiting() || std::ranges::any_of(threads, WaitsUnderSharedLock)));
}

}  // namespace

void DepartedHolders::Consider(const WatchedProcess& process) {
  constexpr size_t kMaxKept = 64;
  if (!MayBeMissed(process)) return;
  if (targets_.size() == kMaxKept) targets_.erase(targets_.begin());
  targets_.push_back(process.TargetFromLedger(false));
}

std::vector<std::shared_ptr<Target>> DepartedHolders::BlamedBy(const Snapshot& snapshot,
                                                               const Finding& hang) const {
  std::vector<std::shared_ptr<Target>> blamed = targets_;
  std::erase_if(blamed, [&](const std::shared_ptr<Target>& target) {
    return std::ranges::none_of(hang.facts, [&](const Fact& fact) {
      const Actor& actor = snapshot.actors[fact.actor];
      return IsGone(actor) &&
             std::ranges::count(target->threads, actor.tid, &ThreadState::inner_tid) > 0;
    });
  });
  return blamed;
}

std::vector<std::shared_ptr<Target>> DepartedHolders::With(
    std::vector<std::shared_ptr<Target>> living) const {
  if (targets_.empty()) return living;
  std::vector<Address> words;
  for (const std::shared_ptr<Target>& target : living) {
    for (const ThreadState& thread : target->threads) {
      if (const auto word = SharedWordAwaitedBy(*target, thread)) words.push_back(*word);
    }
  }
  const auto is_awaited = [&](Address object) {
    return std::ranges::any_of(words, [&](Address word) { return MayLieIn(word, object); });
  };
  for (const std::shared_ptr<Target>& target : targets_) {
    if (std::ranges::any_of(target->ledger->SharedSignalled(), is_awaited))
      living.push_back(target);
  }
  return living;
}

}  // namespace waitgraph
