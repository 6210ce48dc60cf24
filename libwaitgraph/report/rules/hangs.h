// The words for what is stuck now.
#pragma once

#include "libwaitgraph/report/rules/rule_words.h"

namespace waitgraph {

inline constexpr std::string_view kDeadlockSummary = "{suspected}deadlock {culprits} in {place}";
inline constexpr std::string_view kAbandonedSummary =
    "{suspected}abandoned lock: the holder of {subject} is gone, in {place}";
inline constexpr std::string_view kStallSummary = "stall{in_place}: {cause}";
// Unless the stall's cause has advice of its own.
inline constexpr std::string_view kStallAdvice =
    "the first threads listed are the roots: find out what should have woken them.";

inline constexpr RuleWords kHangWords[] = {
    {Rule::kLockCycle, kDeadlockSummary, advice::kOneOrder},
    {Rule::kRelock, kDeadlockSummary, advice::kReleaseFirst},
    {Rule::kReadLockUpgrade, kDeadlockSummary,
     "release the read lock before taking the write lock, then check the state again."},
    {Rule::kReaderBehindWriter, kDeadlockSummary, advice::kReadOnce},
    {Rule::kDeclaredLockCycle, kDeadlockSummary, advice::kOneOrder},
    {Rule::kFileLockCycle, kDeadlockSummary, "lock these files in one order everywhere."},
    {Rule::kGilCycle, kDeadlockSummary,
     "release the GIL before waiting for a lock, or take the GIL before the lock everywhere."},
    {Rule::kPythonRelock, kDeadlockSummary,
     "leave the with block before taking its lock again, or make it an RLock. A finalizer or a "
     "signal handler can start inside any block, so it should take no Lock."},
    {Rule::kLoaderLockCycle, kDeadlockSummary,
     "hold no lock across dlopen or dlclose, and wait for nothing in a library's constructor or in "
     "a dl_iterate_phdr callback."},
    {Rule::kRecursiveInitialiser, kDeadlockSummary,
     "keep an initialiser from using the thing that it initialises."},
    {Rule::kInitialiserCycle, kDeadlockSummary,
     "run the initialiser before taking the lock, or take no lock inside it."},
    {Rule::kCondvarDestroyedInUse, kDeadlockSummary,
     "wake and join every waiter before destroying a condition variable."},
    {Rule::kConditionWaitUnderLock, kDeadlockSummary,
     "hold no outer lock while waiting: a condition wait releases only its own mutex."},
    {Rule::kWaitUnderLock, kDeadlockSummary,
     "hold no lock while waiting for something that its other users must provide."},
    {Rule::kWaitForOwnSignal,
     "{suspected}deadlock: {actor} waits for {subject}, which only its own work can signal, in "
     "{place}",
     "never wait from inside a task for that task's worker or pool: wait, drain and destroy from "
     "another thread."},
    {Rule::kWaitForOwnExecutor, kDeadlockSummary, advice::kRunDirectly},
    {Rule::kExecutorAndLockCycle, kDeadlockSummary, advice::kUnlockThenCall},
    {Rule::kExecutorWaitCycle, kDeadlockSummary,
     "let synchronous calls and joins go one way only, and post in the other direction."},
    {Rule::kJoinAndLockCycle, kDeadlockSummary, advice::kUnlockThenJoin},
    {Rule::kJoinCycle, kDeadlockSummary,
     "let one owner join the others, so that no two wait for each other's exit."},
    {Rule::kLibraryCallCycle, kDeadlockSummary,
     "make this call with no lock held, and from outside the code that it waits for."},
    {Rule::kFullChannelCycle, kDeadlockSummary,
     "read the other side's output while it is written, not after waiting for that side."},
    {Rule::kEmptyChannelCycle, kDeadlockSummary,
     "close the ends that a process does not use, and hold no lock while waiting for input."},
    {Rule::kTaskNeedsBlockedThread, kDeadlockSummary,
     "co_await the task instead of blocking on it, or block only on a thread that it never needs."},
    {Rule::kTaskWaitCycle, kDeadlockSummary,
     "hold no lock while awaiting a task that may need it."},
    {Rule::kDrainCycle, kDeadlockSummary,
     "never drain from one of the object's own tasks, or while holding what they need: close "
     "there, and finish from outside once the last task has returned."},
    {Rule::kStepNeedsBlockedLoop, kDeadlockSummary,
     "do not block a loop on a step that it must run: go on from the step's completion."},
    {Rule::kStepWaitCycle, kDeadlockSummary,
     "let no step wait for one that comes after it, and hold no lock while waiting for one."},
    {Rule::kRemoteCallCycle, kDeadlockSummary,
     "commit and release locks before calling another service, or pass it what it needs so that it "
     "takes none of them."},
    {Rule::kSessionCycle, kDeadlockSummary,
     "run all of one unit of work on one connection, or commit before waiting for anything else."},
    {Rule::kStarvedPool,
     "{suspected}pool starvation: all {pool_size} threads of {subject} wait for it, in {place}",
     "never wait inside a pool for work on the same pool: chain a continuation, or give the "
     "subtasks a pool of their own. More threads only make it rarer."},
    {Rule::kBlockedPool,
     "{suspected}pool starvation: every thread of {subject} is blocked, and more work is queued, "
     "in {place}",
     "never block a pool's thread on what a later job provides: try without blocking and retry "
     "from a timer, or give such waits threads of their own. More threads only make it rarer."},
    {Rule::kStalledCall, "stall{in_place}: {text} waits for {subject}", kStallAdvice},
    {Rule::kUnservedExecutor,
     "{suspected}dead executor: no thread serves {subject} any more, in {place}",
     advice::kStopLast},
    {Rule::kExecutorLeftByItsWaiter,
     "{suspected}dead executor: the last thread of {subject} has left it and waits for it, in "
     "{place}",
     advice::kStopLast},
    {Rule::kWakerLostInFork,
     "{suspected}dead executor: fork left behind the thread that should end the wait for "
     "{subject}, in {place}",
     "a forked child has only the thread that forked: fork before starting threads, exec straight "
     "away, or start them again in the child."},
    {Rule::kWakerKilled,
     "{suspected}dead executor: the process that signals {subject} was killed, in {place}",
     "wait for another process with a timeout and check that it lives, or wait on a pipe or a "
     "socket, which its death closes."},
    {Rule::kWaiterLostInFork,
     "{suspected}abandoned condition variable: fork left one of its waiters behind, in {place}",
     "leave a forked child with _exit or exec, and use nothing in it that the parent's other "
     "threads were using."},
    {Rule::kWaiterDied,
     "{suspected}abandoned condition variable: a process died while it waited on it, in {place}",
     "a process-shared condition variable does not survive the death of a waiter, even with a "
     "robust mutex: use a semaphore, an eventfd or a pipe."},
    {Rule::kHolderExited, kAbandonedSummary,
     "release the lock on every path by which its thread can end. Between processes, use a robust "
     "mutex."},
    {Rule::kHolderLostInFork, kAbandonedSummary,
     "exec straight after fork, or take the lock across fork with pthread_atfork."},
    {Rule::kFrozenProcess, kStallSummary, kStallAdvice, "No timer or I/O can wake any thread."},
    {Rule::kUntimedHolder, kStallSummary, kStallAdvice, "The lock's holder waits with no timeout."},
    {Rule::kUnknownHolders, kStallSummary, kStallAdvice,
     "No thread is at work that could be about to release it."},
    {Rule::kUntimedTeardown, kStallSummary, kStallAdvice,
     "The join is part of a teardown, and the joined thread waits with no timeout."},
    {Rule::kTimedOut, "stall{in_place} after {timeout:g} s: {cause}", kStallAdvice},
};

}  // namespace waitgraph
