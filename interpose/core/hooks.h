// All that the core tells the features. It only declares these; interpose/hooks.cc defines them,
// and so does a test of the core.
//
// A hook that is given a Recording must not block. One that is given none runs with none open.
#pragma once

#include <pthread.h>

#include "interpose/abi/ledger.h"
#include "interpose/abi/points.h"
#include "interpose/core/misuse.h"
#include "interpose/core/recording.h"
#include "interpose/core/stamp.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

struct ReachedPoint {
  PointKind kind;
  ledger::Pointer object = 0;
  pthread_mutex_t* mutex = nullptr;  // That a condition wait has just got back.
};

}  // namespace waitgraph::shim

namespace waitgraph::shim::hooks {

// The fast path has no hook, and tests nothing for their sake. The first two are called only for a
// thread that a feature watches (WatchLocks). AfterAcquire is also called for a mutex with one of
// kFeatureFlags in its stamp.

// The thread may be held up here: see points.h.
void AtPoint(const ReachedPoint& point, const Caller& caller);

// --- Locks ---

// The thread has the lock, which is not yet among its holds. `marks` is null if it has no room.
void AfterAcquire(const Recording& recording, const ledger::Object& lock, Marks* marks,
                  const Caller& caller);

// The thread has taken its newest lock, perhaps for the first time under the others.
void OnNewChain(const Recording& recording, const ledger::Hold& newest);

// `caller` is null if the misuse has no call of its own. It must not move the thread's holds.
void OnMisuse(const Recording& recording, const LockMisuse& misuse, const Caller* caller);

// The thread has a robust mutex whose holder has died. It is not yet among its holds.
void OnOwnerDied(const Recording& recording, ledger::Pointer mutex);

// --- Waits that a wake-up ends ---
//
// The two that come before a wait return the queues to which it may be a call, or null.

const WaitTargets* BeforeBareWait(const Recording& recording, const ledger::Object& object,
                                  const Caller& caller);
void AfterBareWait(const Recording& recording, const WaitRequest& wait, bool timed_out,
                   const Caller& caller);

// `marks` is null unless the mutex has room for them, and `hold` is the thread's hold on it.
const WaitTargets* BeforeConditionWait(const Recording& recording, const WaitRequest& wait,
                                       const ledger::Hold* hold, Marks* marks);
void AfterConditionWait(const Recording& recording, const WaitRequest& wait, Marks* marks,
                        bool timed_out, const Caller& caller);

// The thread is about to wake whoever waits on `address`.
void OnWake(const Recording& recording, ledger::Pointer address, const Caller& caller);

// --- Threads ---

// The thread is about to create the one that will have this slot.
void BeforeCreate(const Recording& recording, const ThreadSlot& child, const Caller& caller);

// The thread has a slot for the first time, or for the first time since a fork.
void OnThreadStart(const Recording& recording);
void OnThreadExit(const Recording& recording, const Caller& caller);

// A slot is about to go to another thread.
void OnSlotReuse(const ThreadSlot& slot);

void BeforeJoin(const Recording& recording);

// Only for a join that would have waited for ever.
void AfterJoin(const Recording& recording, const ThreadSlot& joined, const Caller& caller);
void OnSelfJoin(const Recording& recording, const Caller& caller);
void OnSelfDetach(const Recording& recording, const Caller& caller);

// --- Processes ---

// The program has started, or is a forked child. No thread has a slot yet.
void OnNewLedger();

// The parent goes on changing its ledger, so what the child needs must be copied first. A fork that
// runs no atfork handlers has no BeforeFork.
void BeforeFork(const Recording& recording);
void AfterForkInParent();
void AfterForkInChild(const Recording& recording);

// The program is ending of its own accord.
void OnExit();

}  // namespace waitgraph::shim::hooks
