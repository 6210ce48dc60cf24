// The evidence from which unannotated executors are inferred: which queues a thread serves, which
// it has just posted to, and which its current task came from. A queue is known by its mutex.
// All of this needs an open Recording.
#pragma once

#include <pthread.h>

#include "interpose/abi/ledger.h"
#include "interpose/recorder/site.h"

namespace waitgraph::shim {

// The thread has taken a mutex that some thread has waited with.
void NoteQueueTouch(pthread_mutex_t* mutex, const Caller& caller);

// The thread has handed work to a queue.
void NotePost(const Touch& post);

// The thread is about to wait with `mutex`, which it took at `hold`. Returns true if that looks
// like waiting for a reply, and false if like going idle on a queue.
bool NotePark(pthread_mutex_t* mutex, const void* condvar, const ledger::Hold& hold);

// It has the mutex back after going idle.
void NoteUnpark(pthread_mutex_t* mutex);

void NoteCondvarDestroyed(const void* condvar);

// A reactor idles in epoll_wait between letting go of its queue's mutex and taking it again.
void NoteReactorSleep();
void NoteReactorRelock(pthread_mutex_t* mutex, const Caller& caller);
void NoteReactorInterrupt();

// What a post to a loop means when it comes from the loop's own thread.
enum class OwnLoop {
  kCounts,
  kRunsAtOnce,
  kCountsInLibrary,  // It is routine, and counts only if the library that posted goes on to wait.
};

// For loops that a library runs, where no single task is seen. These open their own Recording.
void RecordLoopTurn(const ledger::Object& loop);
// Qt sets a loop up on the thread that will run it, and that thread may block before its first
// turn.
void RecordLoopIfQts(const ledger::Object& loop, const Caller& caller);
void RecordLoopPost(const ledger::Object& loop, OwnLoop own, const Caller& caller);

// The mutex that the thread last let go, unless it has taken another lock or waited since.
ledger::Object TakeLastReleasedMutex();

// Posts count towards the next wait only, however often that is made again. Returns whether any
// count towards a wait on `address`.
bool ClaimPosts(ledger::Pointer address, ledger::Pointer pc = 0);
void ForgetPosts();

// The thread's record of serving `queue`, or null.
ledger::ServedQueue* FindService(const ledger::Object& queue);
ledger::ServedQueue& AddService(const ledger::Object& queue);
void RemoveService(ledger::ServedQueue& service);

// Some thread that serves `executor`, or null.
const ThreadSlot* FindServer(const ledger::Object& executor);

// The executor whose task the thread is running. Its kind is kNone if there is none.
ledger::Object CurrentExecutor();

// The thread is exiting.
void RetireServices();

}  // namespace waitgraph::shim
