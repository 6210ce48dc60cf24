#include "interpose/core/holds.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/freed_locks.h"
#include "interpose/core/misuse.h"
#include "interpose/core/order_log.h"
#include "interpose/core/seen_chains.h"

namespace waitgraph::shim {
namespace {

using ledger::Hold;
using ledger::HoldState;

// The list cannot move under an update that a signal handler has interrupted, so it grows early.
constexpr size_t kRoomForHandlers = 2;

void MarkReleased(ThreadState& thread, Hold& hold) {
  hold.lock.state = HoldState::kReleased;
  hold.lock.address = 0;
  thread.has_gaps = true;
  ChoosePath(thread);
  thread.limit = nullptr;
}

void CloseGaps(ThreadState& thread) {
  if (IsMidUpdate(thread)) return;
  Hold* kept = thread.holds;
  for (Hold* hold = thread.holds; hold != thread.top; ++hold) {
    if (hold->lock.state == HoldState::kReleased) continue;
    if (kept != hold) {
      *kept = *hold;
      kept->lock.scratch &= kStamped;
      kept->chain = ChainOf(kept[-1].chain, kept->lock);
    }
    ++kept;
  }
  for (Hold* hold = kept; hold != thread.top; ++hold) hold->lock.state = HoldState::kFree;
  thread.top = kept;
  thread.has_gaps = false;
  ChoosePath(thread);
}

void DropHandedOverLocks(ThreadState& thread) {
  const uint64_t count = Load(LedgerRoot().handed_over_count);
  if (count == thread.handed_over_seen) [[likely]]
    return;
  thread.handed_over_seen = count;
  for (Hold& hold : std::span(thread.holds, thread.top)) {
    if (hold.lock.state == HoldState::kHeld && IsHandedOver(hold.lock)) MarkReleased(thread, hold);
  }
}

bool GrowHolds(ThreadState& thread) {
  ThreadSlot& slot = *thread.slot;
  const auto size = static_cast<size_t>(thread.holds_end - thread.holds);
  if (slot.grown_capacity <= size) {
    Hold* sentinel = NewRecord<Hold>(Purpose::kLiveState, (4 * size + 1) * sizeof(Hold));
    if (sentinel == nullptr) return false;
    slot.grown_holds = sentinel + 1;
    OrderForSignals();
    slot.grown_capacity = 4 * size;
  }
  const size_t capacity = slot.grown_capacity;
  for (Hold* old = slot.grown_holds; old->lock.state != HoldState::kFree; ++old) old->lock = {};
  thread.top = std::copy(thread.holds, thread.top, slot.grown_holds);
  thread.holds = slot.grown_holds;
  thread.holds_end = thread.holds + capacity;
  thread.release_hint = nullptr;
  Store(thread.slot->shared.holds, AsWord(thread.holds));
  Store(thread.slot->shared.hold_capacity, capacity);
  return true;
}

// Each hold costs a system call to check, so the list must not be full again soon.
void DropFreedLocksOrGrow(const Recording& recording) {
  ThreadState& thread = recording.thread();
  if (IsMidUpdate(thread)) {
    if (thread.top == thread.holds_end) CountDrop();
    return;
  }
  const bool is_due = thread.unchecked_overflows == 0;
  if (!is_due) {
    --thread.unchecked_overflows;
  } else {
    const int32_t tid = thread.slot->has_inherited_holds ? 0 : thread.tid;
    for (Hold* hold = thread.holds; hold != thread.top; ++hold) {
      if (!IsHoldOver({hold, thread.top}, tid)) continue;
      RecordFreedLock(recording, *hold);
      MarkReleased(thread, *hold);
    }
  }
  const size_t count = CurrentHolds(recording).size();
  if (2 * count <= static_cast<size_t>(thread.holds_end - thread.holds)) return;
  if (GrowHolds(thread)) {
    thread.unchecked_overflows = 0;
  } else if (is_due) {
    thread.unchecked_overflows = count;
  }
}

WG_NOINLINE bool MakeRoomSlowly(const Recording& recording) {
  ThreadState& thread = recording.thread();
  CurrentHolds(recording);
  if (thread.top + kRoomForHandlers >= thread.holds_end) DropFreedLocksOrGrow(recording);
  const bool has_room = thread.top < thread.holds_end;
  thread.limit = thread.has_gaps ? nullptr : thread.holds_end - kRoomForHandlers;
  return has_room;
}

WG_INLINE bool MakeRoom(const Recording& recording) {
  const ThreadState& thread = recording.thread();
  const bool is_ready =
      thread.top < thread.limit && thread.handed_over_seen == Load(LedgerRoot().handed_over_count);
  return is_ready || MakeRoomSlowly(recording);
}

}  // namespace

bool IsMidUpdate(const ThreadState& thread) {
  return std::any_of(thread.holds, thread.top,
                     [](const Hold& hold) { return hold.lock.state == HoldState::kFree; });
}

void ResetHolds(ThreadState& thread) {
  ThreadSlot& slot = *thread.slot;
  for (Hold& hold : slot.inline_holds) hold.lock = {};
  thread.top = thread.holds = slot.inline_holds + 1;
  thread.holds_end = thread.holds + kInlineHolds;
  thread.limit = thread.holds_end - kRoomForHandlers;
  thread.release_hint = nullptr;
  thread.has_gaps = false;
  ChoosePath(thread);
  Store(slot.shared.hold_capacity, kInlineHolds);
  Store(slot.shared.holds, AsWord(thread.holds));
}

void RepairHolds(const Recording& recording) {
  ThreadState& thread = recording.thread();
  const ledger::Slot& slot = OwnSlot(recording);
  NoteGap(ledger::Gap::kInterrupted);
  ForgetSeenChains(thread);  // A chain may count as seen, and not be logged.
  const bool may_have_been_moving = thread.has_gaps || slot.holds != AsWord(thread.holds) ||
                                    thread.holds + slot.hold_capacity != thread.holds_end ||
                                    thread.top < thread.holds || thread.top > thread.holds_end;
  if (may_have_been_moving) return ResetHolds(thread);
  for (Hold& hold : std::span(thread.holds, thread.top)) {
    if (hold.lock.state == HoldState::kFree) MarkReleased(thread, hold);
  }
}

void AddHold(const Recording& recording, const ledger::Object& lock, const Caller& caller) {
  ThreadState& thread = recording.thread();
  if (!MakeRoom(recording) || IsHandedOver(lock)) return;
  if (!IsChainAtHand(thread, PushHold(thread, lock, caller))) LogChainIfNew(recording);
}

void InheritHold(const Recording& recording, const Hold& hold) {
  ThreadState& thread = recording.thread();
  if (!MakeRoom(recording)) return;
  Hold& copy = *thread.top++;
  copy = hold;
  copy.lock.scratch &= kStamped;
  thread.slot->has_inherited_holds = true;
  copy.chain = ChainOf((&copy)[-1].chain, copy.lock);
}

Hold* FindHold(const Recording& recording, const volatile void* address) {
  const ThreadState& thread = recording.thread();
  // Thousands of locks are usually released in the order in which they were taken.
  Hold* hint = thread.release_hint;
  if (hint != nullptr && hint < thread.top && hint->lock.address == AsWord(address)) return hint;
  for (Hold* hold = thread.top; hold-- != thread.holds;) {
    if (hold->lock.address == AsWord(address) && hold->lock.state != HoldState::kFree) return hold;
  }
  return nullptr;
}

void RemoveHold(const Recording& recording, Hold& hold) {
  ThreadState& thread = recording.thread();
  if (&hold + 1 == thread.top) {
    PopHold(thread, At<void>(hold.lock.address));
    thread.release_hint = nullptr;
  } else {
    MarkReleased(thread, hold);
    thread.release_hint = &hold + 1;
  }
}

std::span<Hold> CurrentHolds(const Recording& recording) {
  ThreadState& thread = recording.thread();
  DropHandedOverLocks(thread);
  if (thread.has_gaps) {
    CloseGaps(thread);
    thread.release_hint = nullptr;
  }
  return {thread.holds, thread.top};
}

void ForgetHoldsSlowly(const volatile void* address) {
  const Recording recording;
  if (!recording) return;
  while (Hold* hold = FindHold(recording, address)) RemoveHold(recording, *hold);
}

bool HoldsOtherLocks(const Recording& recording, ledger::Pointer address) {
  const ThreadState& thread = recording.thread();
  for (const Hold& hold : std::span(thread.holds, thread.top)) {
    if (hold.lock.address != address && CountsAsHeld(hold)) return true;
  }
  return false;
}

}  // namespace waitgraph::shim
