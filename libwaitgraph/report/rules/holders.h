// The words for hangs that come of what happened to a lock's holder.
#pragma once

#include "libwaitgraph/report/rules/hangs.h"

namespace waitgraph {

inline constexpr std::string_view kScopedGuardAdvice =
    "release the lock on every path, early returns and exceptions included: use a scoped guard, or "
    "in C one exit that unlocks.";
inline constexpr std::string_view kFiberAdvice =
    "release a thread's lock before anything that may yield, or use the mutex of the fiber or "
    "coroutine library, which suspends only its caller.";

inline constexpr RuleWords kHolderWords[] = {
    {Rule::kHandlerReentersAllocator,
     "{suspected}deadlock {culprits} in {place}: a signal has interrupted the allocator",
     "allocate and free nothing in a signal handler, nor while one keeps a thread waiting; "
     "strings, "
     "streams and backtrace() allocate too. Set a flag or write to a pipe, and do the work "
     "outside."},
    {Rule::kHandlerReentersLibc,
     "{suspected}deadlock {culprits} in {place}: a signal has interrupted libc inside its lock",
     "call only what signal-safety(7) lists in a handler, such as write and _exit; stdio, syslog, "
     "localtime and exit take locks. Set a flag or write to a pipe, and do the work outside."},
    {Rule::kHandlerNeedsLock,
     "{suspected}deadlock {culprits} in {place}: a signal has interrupted a lock's holder",
     "take no lock in a signal handler: set a flag or write to a pipe, or receive the signal with "
     "sigwait or signalfd. A recursive mutex is no fix, since the data is half changed."},
    {Rule::kYieldUnderLock,
     "{suspected}deadlock {culprits} in {place}: a fiber or coroutine yielded with a lock held",
     kFiberAdvice},
    {Rule::kRelockAmongFibers, kDeadlockSummary, kFiberAdvice,
     "This thread runs fibers, so one that has yielded may hold the lock. `waitgraph run` shows "
     "where it was taken."},
    {Rule::kRelockAfterReturn,
     "{suspected}deadlock {culprits} in {place}: a function returned with a lock held",
     kScopedGuardAdvice},
    {Rule::kHolderReturned,
     "{suspected}abandoned lock: a function returned with {subject} held, in {place}",
     kScopedGuardAdvice},
    {Rule::kIdleHolder,
     "stall{in_place}: the holder of {subject} is idle, in no function that would release it",
     "look for a path that returns or throws with the lock held. `waitgraph run` shows where it "
     "was "
     "taken."},
    {Rule::kEndlessSpin, "stall{in_place}: a thread spins on a lock that nobody releases",
     "look for a second acquisition by a spinning thread, two orders of the same locks, or a path "
     "that returns with the lock held."},
};

}  // namespace waitgraph
