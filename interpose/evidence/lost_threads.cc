#include "interpose/evidence/lost_threads.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"
#include "interpose/core/private_copy.h"
#include "interpose/core/slots.h"
#include "interpose/evidence/signallers.h"
#include "interpose/platform/arch.h"

namespace waitgraph::shim {
namespace {

using ledger::LostThread;

thread_local PrivateCopy<LostThread> other_threads;
thread_local bool has_forked_twice;

LostThread AsLost(const ThreadSlot& slot) {
  LostThread lost{.thread = slot.shared.thread,
                  .routine = AsWord(slot.start_routine),
                  .queue = slot.shared.outermost_wait.mutex};
  const uint32_t depth = Load(slot.shared.wait_depth);
  if (depth > 0 && depth <= ledger::kMaxNestedWaits) {
    const ledger::Wait& wait = slot.shared.waits[depth - 1];
    lost.awaited = wait.object;
    if (lost.queue == 0 && wait.object.kind == ledger::Kind::kCondvar)
      lost.queue = wait.mutex.address;
  }
  std::ranges::copy(SignalledBy(slot), lost.signalled);
  return lost;
}

WG_NOINLINE uint32_t SaveForkSite(const Recording& recording) {
  return SaveLiveSite(recording, ThisCaller());
}

}  // namespace

void SaveOtherThreads(const Recording& recording) {
  const std::span earlier(At<const LostThread>(LedgerRoot().lost_threads),
                          LedgerRoot().lost_thread_count);
  has_forked_twice = !earlier.empty();
  other_threads.Fill([&](auto visit) {
    std::ranges::for_each(earlier, visit);
    size_t count = earlier.size();
    FindSlotIf([&](const ThreadSlot& slot) {
      const ledger::SlotState state = Load(slot.shared.state);
      const bool lives =
          state == ledger::SlotState::kRunning || state == ledger::SlotState::kStarting;
      if (!lives || &slot == &recording.slot()) return false;
      if (++count > ledger::kMaxLostThreads) return true;
      visit(AsLost(slot));
      return false;
    });
  });
}

void DiscardOtherThreads() { other_threads.Discard(); }

void RecordLostThreads(const Recording& recording) {
  const std::span<const LostThread> saved = other_threads.records();
  void* const copy = saved.empty() ? nullptr : Allocate(saved.size_bytes(), Purpose::kHistory);
  if (copy != nullptr) {
    std::ranges::copy(saved, static_cast<LostThread*>(copy));
    LedgerRoot().lost_threads = AsWord(copy);
    Store(LedgerRoot().lost_thread_count, static_cast<uint32_t>(saved.size()));
    if (!has_forked_twice) LedgerRoot().fork_site = SaveForkSite(recording);
  }
  DiscardOtherThreads();
}

}  // namespace waitgraph::shim
