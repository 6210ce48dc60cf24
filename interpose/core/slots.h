// The process's thread slots: handing them out, finding them, and using them again.
#pragma once

#include <pthread.h>

#include "interpose/core/arena.h"
#include "interpose/core/thread_slot.h"

namespace waitgraph::shim {

// Forgets the slots that a forked child inherited.
void ResetSlots();

// Adds room to every slot, before the first is claimed. Returns its offset in a slot.
size_t ExtendSlots(size_t size);

// A clean slot with a new serial and one user, or null.
ThreadSlot* ClaimSlot();

// Gives up one use. The last user frees the slot, or, if its thread left locks behind,
// lets it linger for as long as they do.
void ReleaseSlot(ThreadSlot& slot);

// The thread is exiting. Its slot stays in use until it is joined or, if detached, is gone.
void RetireSlot(ThreadSlot& slot);

void MarkDetached(ThreadSlot& slot);

// For a thread that no wrapper started, and whose exit runs no code of the shim's.
void ReapWhenGone(ThreadSlot& slot);

void IndexSlot(ThreadSlot& slot, pthread_t handle);

// The slot of a thread that has not been joined yet, or null.
ThreadSlot* FindSlot(pthread_t handle);

// The newest slot that `matches`, or null.
template <typename Predicate>
ThreadSlot* FindSlotIf(Predicate matches) {
  for (uint64_t at = Load(LedgerRoot().slots); at != 0; at = At<ThreadSlot>(at)->shared.next) {
    ThreadSlot* slot = At<ThreadSlot>(at);
    const ledger::SlotState state = Load(slot->shared.state);
    if (state != ledger::SlotState::kFree && matches(*slot)) return slot;
  }
  return nullptr;
}

}  // namespace waitgraph::shim
