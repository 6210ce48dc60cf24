#include "libwaitgraph/monitor/departed_holders.h"

#include <algorithm>

namespace waitgraph {
namespace {

bool HoldsSharedLock(const LedgerThread& thread) {
  return std::ranges::any_of(thread.holds, [](const ledger::Hold& hold) {
    return (hold.lock.mode & ledger::kProcessShared) != 0;
  });
}

}  // namespace

void DepartedHolders::Consider(const WatchedProcess& process) {
  constexpr size_t kMaxKept = 64;
  if (std::ranges::none_of(process.ledger().Threads(), HoldsSharedLock)) return;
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

}  // namespace waitgraph
