// The calling thread's list of held locks.
#pragma once

#include <span>
#include <utility>

#include "interpose/abi/ledger.h"
#include "interpose/core/hand_overs.h"
#include "interpose/core/recording.h"
#include "interpose/core/site_shapes.h"

namespace waitgraph::shim {

// A bit of a hold's `scratch`, beside kStamped.
inline constexpr uint8_t kInLog = 1;  // The monitor's copy of this thread's list has it.

WG_INLINE uint64_t ChainOf(uint64_t outer_chain, const ledger::Object& lock) {
  return Mix(outer_chain, lock.address + (uint64_t{lock.generation} << 32) + lock.mode);
}

// Needs `thread.top < thread.limit`. Returns the chain of the locks that the thread now holds.
template <typename Capture>
WG_INLINE uint64_t PushHoldBy(ThreadState& thread, const ledger::Object& lock,
                              Capture capture_site) {
  // The entry is reserved before it is filled, so that a signal handler's locks go above it.
  ledger::Hold* hold = thread.top;
  thread.top = hold + 1;
  OrderForSignals();
  capture_site(hold->site);
  OrderForSignals();  // Keeps the compiler from needing more registers than are free.
  const uint64_t chain = ChainOf(hold[-1].chain, lock);
  hold->chain = chain;
  OrderStores();
  hold->lock = lock;
  return chain;
}

WG_INLINE uint64_t PushHold(ThreadState& thread, const ledger::Object& lock, const Caller& caller) {
  return PushHoldBy(thread, lock, [&](ledger::Site& site) WG_INLINE_LAMBDA {
    CaptureLockSite(thread, caller, site);
  });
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

void AddHold(const Recording& recording, const ledger::Object& lock, const Caller& caller);

// The newest hold on `address`, or null.
ledger::Hold* FindHold(const Recording& recording, const volatile void* address);

void RemoveHold(const Recording& recording, ledger::Hold& hold);

// The thread's holds, oldest first, with none that was released.
std::span<ledger::Hold> CurrentHolds(const Recording& recording);

// Whether warnings count it as a held lock. A dispatch queue counts as an executor instead.
inline bool CountsAsHeld(const ledger::Hold& hold) {
  return hold.lock.state == ledger::HoldState::kHeld && !RunsOnce(hold.lock.kind) &&
         hold.lock.kind != ledger::Kind::kDispatchQueue;
}

// True while a signal handler has interrupted PushHold or PopHold: entries must not move then.
bool IsMidUpdate(const ThreadState& thread);

// Makes the list sound again after an update that will never be finished.
void RepairHolds(const Recording& recording);

// Starts an empty list in the thread's slot.
void ResetHolds(ThreadState& thread);

// Takes over a hold from the parent process.
void InheritHold(const Recording& recording, const ledger::Hold& hold);

// The lock at `address` is being initialised or destroyed.
void ForgetHoldsSlowly(const volatile void* address);
WG_INLINE void ForgetHoldsOn(const volatile void* address) {
  // A thread that holds nothing has nothing to forget, and an allocator may be starting up.
  if (thread_state.top != thread_state.holds) ForgetHoldsSlowly(address);
}

// --- What features may ask of the list ---

WG_INLINE bool HoldsNothing(const Recording& recording) {
  return recording.thread().top == recording.thread().holds;
}

// Whether any lock but the one at `address` counts as held.
bool HoldsOtherLocks(const Recording& recording, ledger::Pointer address);

// Its kind is kNone if the thread holds nothing.
WG_INLINE ledger::Object NewestLock(const Recording& recording) {
  return recording.thread().top[-1].lock;
}

// A released lock stays in the entry past the newest hold, until the thread takes another.
WG_INLINE ledger::Object LastReleasedLock(const Recording& recording) {
  return recording.thread().top->lock;
}

struct ReleasedMutex {
  ledger::Object lock;  // Its kind is kNone if there is none.
  uint64_t taken_at_sp;
};

// The last released lock, if that is a mutex. It is given only once.
WG_INLINE ReleasedMutex TakeLastReleasedMutex(const Recording& recording) {
  ledger::Hold& last = *recording.thread().top;
  if (last.lock.kind != ledger::Kind::kMutex) return {};
  return {std::exchange(last.lock, {}), last.site.sp()};
}

}  // namespace waitgraph::shim
