// The words for a lock that was used against its rules.
#pragma once

#include "libwaitgraph/report/rules/rule_words.h"

namespace waitgraph {

inline constexpr std::string_view kOutliveUsersAdvice =
    "release the lock, and wait for every thread that may use it, before its object goes.";

inline constexpr RuleWords kMisuseWords[] = {
    {Rule::kRefusedRelock, "deadlock: {actor} asked again for {target}, which it holds, in {place}",
     advice::kReleaseFirst,
     "The call failed with EDEADLK instead of hanging. C++ throws on that, and code that ignores "
     "it unlocks once too often."},
    {Rule::kHandledRelock,
     "lock misuse: {actor} asked again for {target}, which it held, in {place}",
     advice::kReleaseFirst,
     "The mutex checks for errors, so the call failed with EDEADLK, and the program went on."},
    {Rule::kStrayUnlock,
     "lock misuse: {target} was unlocked by a thread that did not hold it, in {place}",
     "unlock once for each lock, on every path. One unlock too many can let two threads in "
     "at once."},
    {Rule::kHandOver,
     "lock misuse: {target} was taken by one thread and unlocked by another, in {place}",
     "unlock on the thread that locked. If the hand-over is meant, use a semaphore, which allows "
     "it.",
     "Holding this lock now proves nothing, so deadlocks and lock orders through it go unchecked."},
    {Rule::kInitialisedInUse, "lock misuse: {target} was initialised while in use, in {place}",
     "initialise a lock once, before any thread uses it, and release it before its memory is used "
     "again.",
     "That erases its holder and its waiters: a thread that is queued on it is never woken."},
    {Rule::kDestroyedInUse, "lock misuse: {target} was destroyed while in use, in {place}",
     kOutliveUsersAdvice},
    {Rule::kFreedInUse,
     "lock misuse: the memory of {target} was freed or overwritten while it was held, in {place}",
     kOutliveUsersAdvice},
    {Rule::kUsedAfterDestroy, "lock misuse: {target} was used after it was destroyed, in {place}",
     "destroy a lock once, after its last user has finished, or initialise it again first."},
    {Rule::kEndedHolding, "lock misuse: {actor} ended with {target} held, in {place}",
     "release the lock on every path: use a scoped guard, or in C one exit that unlocks.",
     "The next thread that wants it will wait for ever."},
    {Rule::kWaitWithoutMutex,
     "lock misuse: a condition wait began without {target} held, in {place}",
     "take the lock, test the condition under it, and then wait. Otherwise a signal can be lost."},
    {Rule::kTwoMutexes, "lock misuse: {target} was waited on with two mutexes at once, in {place}",
     "guard the condition with one mutex, or give each mutex a condition variable of its own.",
     "A thread that signals holds only one of them, so the other's waiter can miss the signal."},
};

}  // namespace waitgraph
