#include "interpose/evidence/misuses.h"

#include <algorithm>
#include <optional>

#include "interpose/core/depot.h"
#include "interpose/core/stamp.h"
#include "interpose/core/threads.h"
#include "interpose/evidence/incidents.h"

namespace waitgraph::shim {
namespace {

constexpr uint64_t kWaiterMask = (uint64_t{1} << kAddressBits) - 1;

// The slot of the last thread to wait on any condition variable of each cell, since any of them was
// signalled. Its top bits are a hash of the mutex.
uint64_t last_waiters[1024];

uint64_t& LastWaiterOf(const void* condvar) { return last_waiters[Mix(0, AsWord(condvar)) >> 54]; }

std::optional<ledger::Wait> InnermostWaitOf(const ledger::Slot& slot) {
  const uint64_t sequence = Load(slot.sequence);
  const uint32_t depth = Load(slot.wait_depth);
  if (depth == 0 || depth > ledger::kMaxNestedWaits) return std::nullopt;
  const ledger::Wait wait = slot.waits[depth - 1];
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  return Load(slot.sequence) == sequence ? std::optional(wait) : std::nullopt;
}

}  // namespace

void ResetMisuses() {
  for (uint64_t& cell : last_waiters) {
    if (cell != 0) cell = 0;  // A forked child need not copy the pages.
  }
}

void NoteMisuse(const Recording& recording, const LockMisuse& misuse, const Caller* caller) {
  IncidentReport report{.type = misuse.kind, .target = misuse.lock, .first_hold = kNoHolds};
  ledger::NamedObject held{};
  if (const Holder& holder = misuse.holder; holder.slot != nullptr) {
    held = WithName(recording, holder.hold.lock);
    const bool is_let_go = holder.hold.lock.state == ledger::HoldState::kSuspended;
    (is_let_go ? held.other_site : held.site) = SaveFinishedSite(recording, holder.hold.site);
    report.claimed = {&held, 1};
    report.other = &holder.slot->shared.thread;
  }
  const ledger::Moment nowhere{.thread = OwnSlot(recording).thread};
  if (caller == nullptr) report.moment = &nowhere;
  RecordIncident(recording, report, caller != nullptr ? *caller : Caller());
}

void CheckOneMutexPerCondition(const void* condvar, const void* mutex, const Caller& caller) {
  const Recording recording;
  if (!recording) return;
  const uint64_t own = AsWord(&recording.slot()) | (Mix(0, AsWord(mutex)) & ~kWaiterMask);
  const uint64_t last = __atomic_exchange_n(&LastWaiterOf(condvar), own, __ATOMIC_ACQ_REL);
  if (last == 0 || (last ^ own) <= kWaiterMask) return;
  const ledger::Slot& other = At<ThreadSlot>(last & kWaiterMask)->shared;
  const std::optional<ledger::Wait> theirs = InnermostWaitOf(other);
  const std::optional<ledger::Wait> ours = InnermostWaitOf(OwnSlot(recording));
  if (!theirs || !ours || theirs->object.address != AsWord(condvar) ||
      theirs->mutex.address == AsWord(mutex) || theirs->mutex.address == ours->mutex.address) {
    return;
  }
  ledger::NamedObject mutexes[] = {WithName(recording, ours->mutex),
                                   WithName(recording, theirs->mutex)};
  mutexes[1].other_site = SaveFinishedSite(recording, theirs->site);
  RecordIncident(recording,
                 {.type = IncidentKind::kTwoMutexes,
                  .target = ObjectAt(condvar, ledger::Kind::kCondvar),
                  .other = &other.thread,
                  .first_hold = kNoHolds,
                  .claimed = mutexes},
                 caller);
}

void UnbindCondition(const void* condvar) {
  uint64_t& cell = LastWaiterOf(condvar);
  if (Load(cell) != 0) Store(cell, 0);
}

}  // namespace waitgraph::shim
