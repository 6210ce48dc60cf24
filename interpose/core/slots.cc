#include "interpose/core/slots.h"

#include <algorithm>
#include <cerrno>
#include <span>
#include <utility>

#include "interpose/core/freed_locks.h"
#include "interpose/core/holds.h"
#include "interpose/core/hooks.h"
#include "interpose/core/order_log.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

using ledger::SlotState;

// A lock-free stack. The top bits of its head count changes, so that a slot that left and came back
// is not mistaken for no change.
class SlotStack {
 public:
  void Push(ThreadSlot& slot) {
    for (;;) {
      const uint64_t head = Load(head_);
      Store(slot.next_idle, At<ThreadSlot>(head & kAddressMask));
      if (CompareAndSwap(head_, head, Following(head, &slot))) return;
    }
  }

  ThreadSlot* Pop() {
    for (;;) {
      const uint64_t head = Load(head_);
      auto* slot = At<ThreadSlot>(head & kAddressMask);
      if (slot == nullptr || CompareAndSwap(head_, head, Following(head, Load(slot->next_idle))))
        return slot;
    }
  }

  // The rest follow through `next_idle`, newest first.
  ThreadSlot* TakeAll() {
    for (;;) {
      const uint64_t head = Load(head_);
      if (CompareAndSwap(head_, head, Following(head, nullptr)))
        return At<ThreadSlot>(head & kAddressMask);
    }
  }

 private:
  static constexpr uint64_t kAddressMask = (uint64_t{1} << kAddressBits) - 1;

  static uint64_t Following(uint64_t head, const ThreadSlot* top) {
    return ((head | kAddressMask) + 1) | AsWord(top);
  }

  uint64_t head_ = 0;
};

// Slots that will be free at a time of which the shim gets no notice.
class Lingering {
 public:
  void Push(ThreadSlot& slot) { slots_.Push(slot); }

  // Keeps those for which keeps(slot, how many are kept so far) is true. It does nothing until it
  // has been called in proportion to their number, which bounds both its cost and their growth.
  template <typename Predicate>
  void Sweep(Predicate keeps) {
    constexpr uint32_t kSlotsPerCall = 8;
    if (Add(calls_, 1) < Load(kept_) / kSlotsPerCall) return;
    Store(calls_, 0);
    uint32_t kept = 0;
    for (ThreadSlot* next = slots_.TakeAll(); next != nullptr;) {
      ThreadSlot& slot = *std::exchange(next, Load(next->next_idle));
      if (!keeps(slot, kept)) continue;
      ++kept;
      slots_.Push(slot);
    }
    Store(kept_, kept);
  }

 private:
  SlotStack slots_;
  uint32_t kept_ = 0;
  uint32_t calls_ = 0;
};

constexpr size_t kIndexBits = 14;
constexpr uint32_t kMaxAbandoned = 256;

SlotStack free_slots;
Lingering unjoinable;  // Until their threads are gone.
Lingering abandoned;   // Their threads are gone, and left locks behind.
uint32_t last_serial;
size_t extension_size;
ThreadSlot** slot_index;  // A hint: handles that collide fall back to a search.

ThreadSlot** IndexCell(pthread_t handle) {
  return slot_index == nullptr ? nullptr : &slot_index[Mix(0, handle) >> (64 - kIndexBits)];
}

template <typename Predicate>
bool HasHold(const ThreadSlot& slot, Predicate counts) {
  const std::span holds(At<const ledger::Hold>(slot.shared.holds), slot.shared.hold_capacity);
  for (size_t i = 0; i < holds.size() && holds[i].lock.state != ledger::HoldState::kFree; ++i) {
    if (holds[i].lock.state == ledger::HoldState::kHeld && counts(holds.subspan(i))) return true;
  }
  return false;
}

void Free(ThreadSlot& slot) {
  Store(slot.shared.state, SlotState::kFree);
  free_slots.Push(slot);
}

bool IsGone(const ThreadSlot& slot) {
  // The kernel keeps no robust list under some emulators, nor does the shim behind a sanitizer.
  return ledger::HasDied(Load(slot.shared.life[0])) ||
         Sys(SYS_tgkill, OwnPid(), slot.shared.thread.tid, 0) == -ESRCH;
}

void ReapSlots() {
  unjoinable.Sweep([](ThreadSlot& slot, uint32_t /*kept*/) {
    if (!IsGone(slot)) return true;
    Store(slot.shared.state, SlotState::kExiting);
    ReleaseSlot(slot);
    return false;
  });
  abandoned.Sweep([](ThreadSlot& slot, uint32_t kept) {
    const int32_t tid = slot.has_inherited_holds ? 0 : slot.shared.thread.tid;
    if (HasHold(slot, [tid](auto holds) { return !IsHoldOver(holds, tid); })) {
      if (kept < kMaxAbandoned) return true;
      NoteGap(ledger::Gap::kForgottenHolders);
    }
    Free(slot);
    return false;
  });
}

void Clean(ThreadSlot& slot) {
  slot.shared.wait_depth = 0;
  slot.shared.visit_depth = 0;
  slot.shared.owner = slot.shared.task = {};
  slot.shared.thread = {};
  std::ranges::fill(slot.shared.served, ledger::ServedQueue{});
  for (ledger::Hold& hold : slot.inline_holds) hold.lock = {};
  slot.shared.life[0] = 0;
  slot.stack_span = 0;
  slot.has_inherited_holds = false;
  slot.ending = 0;
  slot.start_routine = slot.start_argument = nullptr;
  slot.stack_size = 0;
  slot.origin = 0;
  hooks::OnSlotReuse(slot);
}

// Whichever of exit and detach comes second queues the slot for reaping.
void NoteEnding(ThreadSlot& slot, uint32_t bit) {
  const uint32_t before = __atomic_fetch_or(&slot.ending, bit, __ATOMIC_ACQ_REL);
  if (before == (kDetached | kExited) - bit) unjoinable.Push(slot);
}

}  // namespace

void ResetSlots() {
  constexpr size_t kIndexSize = sizeof(uint64_t) << kIndexBits;
  free_slots = {};
  unjoinable = abandoned = {};
  ResetHandOvers();
  last_serial = 0;
  extension_size = 0;
  if (slot_index != nullptr) Sys(SYS_munmap, slot_index, kIndexSize);
  slot_index = static_cast<ThreadSlot**>(MapPrivate(kIndexSize));
}

size_t ExtendSlots(size_t size) {
  const size_t offset = sizeof(ThreadSlot) + extension_size;
  extension_size += RoundUp(size, alignof(ThreadSlot));
  return offset;
}

ThreadSlot* ClaimSlot() {
  ThreadSlot* slot = free_slots.Pop();
  if (slot == nullptr) {
    ReapSlots();
    slot = free_slots.Pop();
  }
  if (slot != nullptr) {
    Clean(*slot);
  } else {
    slot = NewRecord<ThreadSlot>(Purpose::kLiveState, extension_size);
    if (slot == nullptr) return nullptr;
    Publish(LedgerRoot().slots, slot->shared);
  }
  slot->users = 1;
  slot->shared.holds = AsWord(slot->inline_holds + 1);
  slot->shared.hold_capacity = kInlineHolds;
  slot->shared.thread.serial = Add(last_serial, 1) + 1;
  Store(slot->shared.state, SlotState::kStarting);
  return slot;
}

void ReleaseSlot(ThreadSlot& slot) {
  if (Add(slot.users, UINT32_MAX) != 1) return;
  Store(slot.shared.handle, 0);
  LogThreadEnd(slot);
  LogThreadGone(slot);
  if (HasHold(slot, [](auto /*holds*/) { return true; })) {
    abandoned.Push(slot);
  } else {
    Free(slot);
  }
}

void RetireSlot(ThreadSlot& slot) {
  Store(slot.shared.state, SlotState::kExiting);
  NoteEnding(slot, kExited);
}

void MarkDetached(ThreadSlot& slot) { NoteEnding(slot, kDetached); }

void ReapWhenGone(ThreadSlot& slot) {
  Store(slot.ending, kForeign);
  unjoinable.Push(slot);
}

void IndexSlot(ThreadSlot& slot, pthread_t handle) {
  Store(slot.shared.handle, handle);
  ThreadSlot** cell = IndexCell(handle);
  if (cell == nullptr) return;
  // glibc reuses a handle as soon as its thread is joined, maybe before the joiner frees the slot.
  ThreadSlot* previous = __atomic_exchange_n(cell, &slot, __ATOMIC_ACQ_REL);
  if (previous != nullptr && previous != &slot &&
      (Load(previous->shared.state) == SlotState::kExiting ||
       (Load(previous->ending) & kForeign) != 0)) {
    CompareAndSwap(previous->shared.handle, handle, 0);
  }
}

ThreadSlot* FindSlot(pthread_t handle) {
  // glibc gives the handle of a detached thread to a new one as soon as the old one is gone.
  const auto matches = [handle](const ThreadSlot& slot) {
    return Load(slot.shared.handle) == handle && Load(slot.ending) != (kDetached | kExited) &&
           !((Load(slot.ending) & kForeign) != 0 && ledger::HasDied(Load(slot.shared.life[0])));
  };
  if (handle == 0) return nullptr;
  ThreadSlot** cell = IndexCell(handle);
  ThreadSlot* hinted = cell != nullptr ? Load(*cell) : nullptr;
  return hinted != nullptr && matches(*hinted) ? hinted : FindSlotIf(matches);
}

}  // namespace waitgraph::shim
