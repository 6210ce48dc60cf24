#include "interpose/recorder/holds.h"

#include <algorithm>

#include "interpose/recorder/arena.h"
#include "interpose/recorder/stamp.h"

namespace waitgraph::shim {
namespace {

using ledger::Hold;
using ledger::HoldState;

// True while a signal handler has interrupted PushHold or PopHold: entries must not move then.
bool IsMidUpdate(const ThreadState& thread) {
  return std::any_of(thread.holds, thread.top,
                     [](const Hold& hold) { return hold.lock.state == HoldState::kFree; });
}

void MarkReleased(ThreadState& thread, Hold& hold) {
  hold.lock.state = HoldState::kReleased;
  hold.lock.address = 0;
  thread.has_gaps = true;
  thread.limit = nullptr;
}

void CloseGaps(ThreadState& thread) {
  if (IsMidUpdate(thread)) return;
  Hold* kept = thread.holds;
  for (Hold* hold = thread.holds; hold != thread.top; ++hold) {
    if (hold->lock.state == HoldState::kReleased) continue;
    if (kept != hold) {
      *kept = *hold;
      kept->lock.scratch = 0;
      kept->chain = ChainOf(kept[-1].chain, kept->lock);
    }
    ++kept;
  }
  for (Hold* hold = kept; hold != thread.top; ++hold) hold->lock.state = HoldState::kFree;
  thread.top = kept;
  thread.has_gaps = false;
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

bool Grow(ThreadState& thread) {
  if (IsMidUpdate(thread)) return false;
  const auto capacity = 4 * static_cast<size_t>(thread.holds_end - thread.holds);
  Hold* sentinel = NewRecord<Hold>(Purpose::kLiveState, (capacity + 1) * sizeof(Hold));
  if (sentinel == nullptr) return false;
  thread.top = std::copy(thread.holds, thread.top, sentinel + 1);
  thread.holds = sentinel + 1;
  thread.holds_end = thread.holds + capacity;
  thread.release_hint = nullptr;
  Store(OwnSlot().holds, AsWord(thread.holds));
  Store(OwnSlot().hold_capacity, capacity);
  return true;
}

bool MakeRoom(ThreadState& thread) {
  if (thread.top < thread.limit && thread.handed_over_seen == Load(LedgerRoot().handed_over_count))
      [[likely]]
    return true;
  CurrentHolds();
  const bool has_room = thread.top < thread.holds_end || Grow(thread);
  thread.limit = thread.has_gaps || thread.reactor_relocks_left > 0 ? nullptr : thread.holds_end;
  return has_room;
}

}  // namespace

void AddHold(const ledger::Object& lock, const Caller& caller) {
  ThreadState& thread = thread_state;
  if (MakeRoom(thread) && !IsHandedOver(lock) && PushHold(thread, lock, caller)) LogNewChain();
}

void InheritHold(const Hold& hold) {
  ThreadState& thread = thread_state;
  if (!MakeRoom(thread)) return;
  Hold& copy = *thread.top++;
  copy = hold;
  copy.lock.scratch = 0;
  copy.chain = ChainOf((&copy)[-1].chain, copy.lock);
}

Hold* FindHold(const volatile void* address) {
  const ThreadState& thread = thread_state;
  // Thousands of locks are usually released in the order in which they were taken.
  Hold* hint = thread.release_hint;
  if (hint != nullptr && hint < thread.top && hint->lock.address == AsWord(address)) return hint;
  for (Hold* hold = thread.top; hold-- != thread.holds;) {
    if (hold->lock.address == AsWord(address) && hold->lock.state != HoldState::kFree) return hold;
  }
  return nullptr;
}

void RemoveHold(Hold& hold) {
  ThreadState& thread = thread_state;
  if (&hold + 1 == thread.top) {
    PopHold(thread, At<void>(hold.lock.address));
    thread.release_hint = nullptr;
  } else {
    MarkReleased(thread, hold);
    thread.release_hint = &hold + 1;
  }
}

std::span<Hold> CurrentHolds() {
  ThreadState& thread = thread_state;
  DropHandedOverLocks(thread);
  if (thread.has_gaps) {
    CloseGaps(thread);
    thread.release_hint = nullptr;
  }
  return {thread.holds, thread.top};
}

void NoteHandedOver(const ledger::Object& lock) {
  if (IsHandedOver(lock)) return;
  ledger::Root& root = LedgerRoot();
  static uint64_t claimed;
  // The entry is written before it is counted, since threads look only when the count changes.
  if (Load(root.handed_over_count) == 0) Store(claimed, 0);
  root.handed_over[Add(claimed, 1) % ledger::kHandedOverLocks] = lock;
  Add(root.handed_over_count, 1);
}

bool IsHandedOver(const ledger::Object& lock) {
  const ledger::Root& root = LedgerRoot();
  return Load(root.handed_over_count) != 0 &&
         std::ranges::any_of(root.handed_over, [&](const ledger::Object& known) {
           return IsSameObject(known, lock);
         });
}

void RecordAcquire(const ledger::Object& lock, const Caller& caller) {
  if (const Recording recording; recording) AddHold(lock, caller);
}

bool RecordRelease(const volatile void* address) {
  if (IsFast(thread_state) && PopHold(thread_state, address)) return true;
  const Recording recording;
  if (!recording) return true;
  Hold* hold = FindHold(address);
  if (hold != nullptr) RemoveHold(*hold);
  return hold != nullptr;
}

void RecordReleaseByAnyone(const ledger::Object& lock) {
  if (RecordRelease(At<void>(lock.address))) return;
  if (const Recording recording; recording) NoteHandedOver(lock);
}

void RecordLockReset(const volatile void* address) {
  const Recording recording;
  if (!recording) return;
  while (Hold* hold = FindHold(address)) RemoveHold(*hold);
}

}  // namespace waitgraph::shim
