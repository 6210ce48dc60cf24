// A lock that is used against its rules. Every check is off the fast path, and needs the lock's own
// bytes, or a thread's recorded hold, to show it.
#pragma once

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// A copy of some thread's hold.
struct Holder {
  const ThreadSlot* slot = nullptr;  // Null if there is none.
  ledger::Hold hold{};
};

struct LockMisuse {
  IncidentKind kind;
  ledger::Object lock;
  Holder holder = {};
};

// A thread with a hold on `address`, even one that has exited or is in a condition wait. If `tid`
// is not 0, only that thread counts. It looks at every thread.
Holder FindHolder(const volatile void* address, int32_t tid = 0);

// Whether the first word of a lock that has no stamp shows it to be free. False if its kind has no
// such word.
bool LooksFree(ledger::Kind kind, const volatile void* address);

// The calling thread is releasing `lock`, which it has no hold on, and that seems to free nothing.
void RecordStrayUnlock(const Recording& recording, const ledger::Object& lock,
                       const Caller& caller);

// The same, but the lock is not free.
void RecordHandOver(const Recording& recording, const ledger::Object& lock, const Caller& caller);

// A call for `lock` has returned EDEADLK. If it is a rwlock, the thread is probably about to abort,
// so this waits for the report.
void RecordRefusedRelock(const ledger::Object& lock, const Caller& caller);

void RecordMisuse(IncidentKind kind, const ledger::Object& lock, const Caller& caller);

// The lock at `address` is about to be initialised or destroyed, as `kind` says, and its bytes
// suggest that it is in use. `owner` is the tid that they name, or 0.
void CheckNotInUse(IncidentKind kind, const volatile void* address, int32_t owner,
                   const Caller& caller);
void CheckNotInUse(const Recording& recording, IncidentKind kind, const volatile void* address,
                   int32_t owner, const Caller& caller);

// The calling thread is about to unmap this memory.
void CheckUnmapping(const void* start, size_t size, const Caller& caller);

// The lock of one of the calling thread's holds turns out to be gone.
void RecordFreedLock(const Recording& recording, const ledger::Hold& hold);

void CheckHoldsAtThreadExit(const Recording& recording);

}  // namespace waitgraph::shim
