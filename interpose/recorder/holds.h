// The calling thread's list of held locks.
#pragma once

#include <span>

#include "interpose/abi/ledger.h"
#include "interpose/recorder/order_log.h"
#include "interpose/recorder/site.h"
#include "interpose/recorder/thread_state.h"

namespace waitgraph::shim {

// Bits of a hold's `scratch`.
inline constexpr uint8_t kInLog = 1;  // The monitor's copy of this thread's list has it.

WG_INLINE uint64_t ChainOf(uint64_t outer_chain, const ledger::Object& lock) {
  return Mix(outer_chain, lock.address + (uint64_t{lock.generation} << 32) + lock.mode);
}

// Returns whether it is new.
WG_INLINE bool MarkChainSeen(ThreadState& thread, uint64_t chain) {
  uint64_t& seen = thread.seen_chains[chain >> (64 - kSeenChainBits)];
  if (seen == chain + thread.chain_seed) [[likely]]
    return false;
  seen = chain + thread.chain_seed;
  return true;
}

// Needs `thread.top < thread.limit`. Returns whether this thread may not have held exactly these
// locks before.
WG_INLINE bool PushHold(ThreadState& thread, const ledger::Object& lock, const Caller& caller) {
  // The entry is reserved before it is filled, so that a signal handler's locks go above it.
  ledger::Hold* hold = thread.top;
  thread.top = hold + 1;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  const uint64_t chain = ChainOf(hold[-1].chain, lock);
  hold->chain = chain;
  CaptureSite(thread, caller, hold->site);
  OrderStores();
  hold->lock = lock;
  return MarkChainSeen(thread, chain);
}

// Returns false unless `address` is the newest hold.
WG_INLINE bool PopHold(ThreadState& thread, const volatile void* address) {
  ledger::Hold* hold = thread.top - 1;
  if (hold->lock.address != AsWord(address)) [[unlikely]]
    return false;
  hold->lock.state = ledger::HoldState::kFree;
  OrderStores();
  thread.top = hold;
  return true;
}

// These need an open Recording.

void AddHold(const ledger::Object& lock, const Caller& caller);

// The newest hold on `address`, or null.
ledger::Hold* FindHold(const volatile void* address);

void RemoveHold(ledger::Hold& hold);

// The thread's holds, oldest first, with none that was released.
std::span<ledger::Hold> CurrentHolds();

// Whether warnings count it as a held lock. A dispatch queue counts as an executor instead.
inline bool CountsAsHeld(const ledger::Hold& hold) {
  return hold.lock.state == ledger::HoldState::kHeld && !RunsOnce(hold.lock.kind) &&
         hold.lock.kind != ledger::Kind::kDispatchQueue;
}

// Takes over a hold from the parent process.
void InheritHold(const ledger::Hold& hold);

// Says that the calling thread is releasing a lock that another took, so that holding it proves
// nothing.
void NoteHandedOver(const ledger::Object& lock);
bool IsHandedOver(const ledger::Object& lock);

// These open their own, and serve locks that need nothing special.

void RecordAcquire(const ledger::Object& lock, const Caller& caller);

// Returns false if the thread was not known to hold it.
bool RecordRelease(const volatile void* address);

// The same for a lock that any thread may release.
void RecordReleaseByAnyone(const ledger::Object& lock);

// The lock at `address` is being initialised or destroyed.
void RecordLockReset(const volatile void* address);

}  // namespace waitgraph::shim
