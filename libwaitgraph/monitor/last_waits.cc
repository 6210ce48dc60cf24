#include "libwaitgraph/monitor/last_waits.h"

#include <algorithm>

#include "libwaitgraph/analysis/identity.h"

namespace waitgraph {
namespace {

// A hold is recorded after the lock is taken and erased before it is released, so a cycle of such
// waits is real however young it is. A wait for a lock of the thread's own is not: it may be about
// to succeed or fail, or have been left by longjmp.
bool HoldsOneLockAndAwaitsAnother(const LedgerThread& thread) {
  if (thread.waits.empty() || thread.holds.empty()) return false;
  const ledger::Wait& wait = thread.waits.back();
  const ledger::Object& lock = wait.object;
  // A writer is recorded as waiting a moment before it keeps readers out.
  constexpr int kYieldingReader = ledger::kShared | ledger::kPrefersWriters;
  return HasOwner(lock.kind) && wait.is_scope == 0 && (lock.mode & ledger::kGivesUp) == 0 &&
         (lock.mode & kYieldingReader) != kYieldingReader &&
         std::ranges::none_of(thread.holds, [&](const ledger::Hold& hold) {
           return hold.lock.address == lock.address;
         });
}

bool MayBeInACycle(const ThreadState& thread) {
  return RecordedWait(thread) != nullptr && HoldsOneLockAndAwaitsAnother(*thread.recorded);
}

// Slots are read one by one, so only waits that outlast the reading are known to have coincided.
bool IsStandingCycle(const Snapshot& snapshot, const Finding& hang, const Target& target) {
  return hang.confidence == Confidence::kProven && hang.culprits.size() > 1 &&
         std::ranges::all_of(hang.culprits, [&](ActorId id) {
           const auto thread =
               std::ranges::find(target.threads, snapshot.actors[id].tid, &ThreadState::tid);
           return thread != target.threads.end() && MayBeInACycle(*thread) &&
                  target.IsStillWaiting(*thread);
         });
}

}  // namespace

std::shared_ptr<Target> ReadLastWaits(const ProcessTree& tree, const WatchedProcess& process) {
  const std::vector<SlotGlance> slots = process.ledger().Glance();
  if (std::ranges::all_of(slots, [](const SlotGlance& slot) { return slot.wait_token == 0; }))
    return nullptr;
  std::shared_ptr<Target> target = tree.ReadLedgerAlone(process);
  for (ThreadState& thread : target->threads) thread.is_settled |= MayBeInACycle(thread);
  return target;
}

std::vector<std::string> FindFinalCycles(const std::shared_ptr<Target>& target) {
  if (std::ranges::count_if(target->threads, MayBeInACycle) < 2) return {};
  const Survey survey = SurveyHangs({target}, nullptr);
  std::vector<std::string> cycles;
  for (const Finding& hang : survey.hangs) {
    if (IsStandingCycle(survey.capture.snapshot, hang, *target))
      cycles.push_back(OccurrenceOf(survey.capture.snapshot, hang));
  }
  return cycles;
}

}  // namespace waitgraph
