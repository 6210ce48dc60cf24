// A reactor idles in epoll_wait between letting go of its queue's mutex and taking it again, and is
// interrupted by epoll_ctl under that mutex.
#pragma once

#include "interpose/abi/ledger.h"
#include "interpose/core/stamp.h"

namespace waitgraph::shim {

// A descriptor's number passes from one loop to the next.
void NoteNewEventfd(int fd);
ledger::Object LoopOfEventfd(int fd);

// The executor that `queue` is part of. A mutex around epoll_wait is only a guess, and one loop may
// have several, so the eventfd that wakes its server stands for them all.
ledger::Object ExecutorBehind(const Recording& recording, const ThreadSlot& server,
                              const ledger::Object& queue);

void ResetReactor(const Recording& recording);

// If the thread may be a reactor, this watches its locks until it has taken a few more mutexes.
void NoteReactorSleep(const Recording& recording);

// The thread has taken `lock`. `marks` may be null.
void NoteReactorRelock(const Recording& recording, const ledger::Object& lock, Marks* marks,
                       const Caller& caller);

void NoteReactorInterrupt(const Recording& recording);

}  // namespace waitgraph::shim
