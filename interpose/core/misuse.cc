#include "interpose/core/misuse.h"

#include <algorithm>
#include <span>

#include "interpose/core/freed_locks.h"
#include "interpose/core/hand_overs.h"
#include "interpose/core/holds.h"
#include "interpose/core/hooks.h"
#include "interpose/core/monitor_link.h"
#include "interpose/core/slots.h"
#include "interpose/platform/foreign_memory.h"
#include "interpose/platform/libc.h"

namespace waitgraph::shim {
namespace {

// Each costs a system call.
constexpr size_t kMaxHoldsCheckedAtEnd = 64;

Holder OwnHolder(const Recording& recording, const ledger::Hold* hold) {
  return hold != nullptr ? Holder{&recording.slot(), *hold} : Holder();
}

// Whether leaving it behind could strand a waiter. A robust mutex tells the next one instead.
bool IsLeftLocked(const ledger::Object& lock) {
  const auto read = [&](auto& copy) {
    return CopySafely(&copy, lock.address, sizeof(copy)) == Copied::kAll;
  };
  if (lock.kind == ledger::Kind::kCustomLock) return true;
  if (pthread_mutex_t copy{}; lock.kind == ledger::Kind::kMutex)
    return read(copy) && !libc::IsRobust(&copy) && !libc::IsFree(&copy);
  if (pthread_rwlock_t copy{}; lock.kind == ledger::Kind::kRwlock)
    return read(copy) && !libc::IsFree(&copy);
  int first_word = 0;
  return read(first_word) && !LooksFree(lock.kind, &first_word);
}

// Records those whose locks are gone, and gives the others to `visit`.
template <typename Visit>
void CheckLastHolds(const Recording& recording, Visit visit) {
  const std::span<ledger::Hold> holds = CurrentHolds(recording);
  const int32_t tid = recording.slot().has_inherited_holds ? 0 : recording.thread().tid;
  for (size_t i = 0; i < std::min(holds.size(), kMaxHoldsCheckedAtEnd); ++i) {
    if (!CountsAsHeld(holds[i]) || (i > 0 && IsSameObject(holds[i - 1].lock, holds[i].lock)))
      continue;
    if (IsHoldOver(holds.subspan(i), tid)) {
      RecordFreedLock(recording, holds[i]);
    } else {
      visit(holds[i]);
    }
  }
}

// A process may well exit with locks held. But this is the last chance to see that one was freed.
__attribute__((destructor)) void CheckHoldsAtProcessExit() {
  if (thread_state.epoch != fork_page.epoch) return;
  if (const Recording recording; recording) CheckLastHolds(recording, [](const ledger::Hold&) {});
}

}  // namespace

Holder FindHolder(const volatile void* address, int32_t tid) {
  Holder found;
  FindSlotIf([&](const ThreadSlot& slot) {
    if (tid != 0 && slot.shared.thread.tid != tid) return false;
    const size_t capacity = Load(slot.shared.hold_capacity);
    const auto* holds = At<const ledger::Hold>(Load(slot.shared.holds));
    for (const ledger::Hold& hold : std::span(holds, holds != nullptr ? capacity : 0)) {
      if (hold.lock.state == ledger::HoldState::kFree) break;
      if (hold.lock.address == AsWord(address)) found = {&slot, hold};
    }
    return found.slot == &slot && Load(slot.shared.state) == ledger::SlotState::kRunning;
  });
  return found.hold.lock.address == AsWord(address) ? found : Holder();
}

bool LooksFree(ledger::Kind kind, const volatile void* address) {
  const auto first_word = [address] { return *static_cast<const volatile int*>(address); };
  switch (kind) {
    case ledger::Kind::kSpinlock:
      return first_word() == kFreeSpinlock;
    case ledger::Kind::kGlibMutex:
    case ledger::Kind::kQtMutex:
    case ledger::Kind::kQtRwlock:
    case ledger::Kind::kAbslMutex:
    case ledger::Kind::kOpenMpLock:
      return first_word() == 0;
    default:
      return false;
  }
}

void RecordStrayUnlock(const Recording& recording, const ledger::Object& lock,
                       const Caller& caller) {
  // Another library's lock can look free and not be, as LLVM's first OpenMP lock does.
  if (lock.kind != ledger::Kind::kMutex && lock.kind != ledger::Kind::kRwlock) {
    const Holder holder = FindHolder(At<void>(lock.address));
    if (holder.slot != nullptr && CountsAsHeld(holder.hold) && IsSameObject(holder.hold.lock, lock))
      return RecordHandOver(recording, lock, caller);
  }
  hooks::OnMisuse(recording, {IncidentKind::kStrayUnlock, lock}, &caller);
}

void RecordHandOver(const Recording& recording, const ledger::Object& lock, const Caller& caller) {
  if (IsHandedOver(lock)) return;
  const Holder holder = FindHolder(At<void>(lock.address));
  if (holder.slot == nullptr && lock.kind == ledger::Kind::kCustomLock) {
    // It has no bytes to read, but the program declares every acquisition.
    const ledger::Root& root = LedgerRoot();
    if (Load(root.dropped) == 0 && Load(root.gaps) == 0)
      return hooks::OnMisuse(recording, {IncidentKind::kStrayUnlock, lock}, &caller);
  }
  NoteHandedOver(recording, lock);
  if (lock.kind == ledger::Kind::kCustomLock) return;  // Its own rules may allow it.
  // A forked child has no other way to free what a thread of its parent held.
  if (holder.slot != nullptr && holder.slot->shared.state != ledger::SlotState::kLostInFork)
    hooks::OnMisuse(recording, {IncidentKind::kHandOver, lock, holder}, &caller);
}

void RecordRefusedRelock(const ledger::Object& lock, const Caller& caller) {
  const bool is_rwlock = lock.kind == ledger::Kind::kRwlock;
  bool is_news = false;
  if (const Recording recording; recording) {
    const IncidentKind kind = is_rwlock ? IncidentKind::kRelock : IncidentKind::kCheckedRelock;
    const Holder self = OwnHolder(recording, FindHold(recording, At<void>(lock.address)));
    const ledger::Pointer newest = Load(LedgerRoot().incidents);
    hooks::OnMisuse(recording, {kind, lock, self}, &caller);
    is_news = Load(LedgerRoot().incidents) != newest;
  }
  if (is_rwlock && is_news) AskMonitor(protocol::Request::kAboutToDie);
}

void RecordMisuse(IncidentKind kind, const ledger::Object& lock, const Caller& caller) {
  if (const Recording recording; recording) hooks::OnMisuse(recording, {kind, lock}, &caller);
}

void CheckNotInUse(IncidentKind kind, const volatile void* address, int32_t owner,
                   const Caller& caller) {
  if (const Recording recording; recording) CheckNotInUse(recording, kind, address, owner, caller);
}

void CheckNotInUse(const Recording& recording, IncidentKind kind, const volatile void* address,
                   int32_t owner, const Caller& caller) {
  const Holder holder = FindHolder(address, owner);
  // Setting a lock up afresh is the way to recover from a fork, or from its holder's death.
  if (holder.slot == nullptr || Load(holder.slot->shared.state) != ledger::SlotState::kRunning ||
      (owner == 0 && holder.slot->has_inherited_holds) || IsHandedOver(holder.hold.lock)) {
    return;
  }
  hooks::OnMisuse(recording, {kind, holder.hold.lock, holder}, &caller);
}

void CheckUnmapping(const void* start, size_t size, const Caller& caller) {
  // An allocator may be starting up.
  if (thread_state.top == thread_state.holds) return;
  const Recording recording;
  if (!recording || recording.slot().has_inherited_holds) return;
  for (const ledger::Hold& hold : std::span(recording.thread().holds, recording.thread().top)) {
    // Only a stamp says that the lock is this process's own, and that it is still there.
    if (hold.lock.address - AsWord(start) < size && (hold.lock.scratch & kStamped) != 0 &&
        !IsHandedOver(hold.lock) && !IsHoldOver({&hold, 1}, recording.thread().tid)) {
      hooks::OnMisuse(recording, {IncidentKind::kFreedInUse, hold.lock, {&recording.slot(), hold}},
                      &caller);
      return RemoveHold(recording, *FindHold(recording, At<void>(hold.lock.address)));
    }
  }
}

void RecordFreedLock(const Recording& recording, const ledger::Hold& hold) {
  if (recording.slot().has_inherited_holds || IsHandedOver(hold.lock)) return;
  hooks::OnMisuse(recording, {IncidentKind::kFreedInUse, hold.lock, OwnHolder(recording, &hold)},
                  nullptr);
}

void CheckHoldsAtThreadExit(const Recording& recording) {
  CheckLastHolds(recording, [&](const ledger::Hold& hold) {
    if (!IsLeftLocked(hold.lock)) return;
    hooks::OnMisuse(recording,
                    {IncidentKind::kEndedHolding, hold.lock, OwnHolder(recording, &hold)}, nullptr);
  });
}

}  // namespace waitgraph::shim
