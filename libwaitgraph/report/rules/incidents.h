// The words for hazardous calls and joins, and for broken expectations.
#pragma once

#include "libwaitgraph/report/rules/rule_words.h"

namespace waitgraph {

inline constexpr std::string_view kSelfJoinSummary = "self-join: {actor} joined itself, in {place}";
inline constexpr std::string_view kCallUnderLockSummary =
    "lock held across a synchronous call: {locks} over a call to {target}, in {place}";
inline constexpr std::string_view kOneWayAdvice =
    "let synchronous calls go one way only, and post in the other direction.";
inline constexpr std::string_view kWrongExecutorAdvice =
    "post this work to the executor that it belongs on.";

inline constexpr RuleWords kIncidentWords[] = {
    {Rule::kCrashUnderSteering, "crash{in_place}: {text}",
     "run the recipe under a debugger or a sanitizer, and look for what the held thread still uses "
     "once the others have gone on.",
     "The program can have this schedule by itself, whenever that thread is slow."},
    {Rule::kSelfDispatch, "deadlock: a synchronous call to {target} from itself, in {place}",
     advice::kRunDirectly},
    {Rule::kSelfJoin, kSelfJoinSummary, advice::kOutliveWorker},
    {Rule::kSelfJoinByLastOwner, kSelfJoinSummary, advice::kOutliveWorker,
     "The last shared_ptr to the object died on the object's own thread."},
    {Rule::kPostToStopped,
     "dead executor: work was posted to {target}, which no thread serves any more, in {place}",
     advice::kStopLast},
    {Rule::kTaskPostedToStopped,
     "dead executor: a task of {subject} was posted to {target}, which no thread serves any more, "
     "in {place}",
     advice::kStopLast},
    {Rule::kStepPostedToStopped,
     "dead executor: {subject} was posted to {target}, which no thread serves any more, in {place}",
     advice::kStopLast},
    {Rule::kCallUnderLock, kCallUnderLockSummary, advice::kUnlockThenCall,
     "The executor has not been seen taking that lock. It deadlocks once it does."},
    {Rule::kCallUnderNeededLock, kCallUnderLockSummary, advice::kUnlockThenCall,
     "The executor has been seen taking that lock, so this can deadlock today."},
    {Rule::kRemoteCallUnderLock,
     "lock held across a remote call: {locks} over a call to {target}, in {place}",
     advice::kUnlockThenCall},
    {Rule::kSuspendedUnderLock, "lock held across a suspension: {locks} in {target}, in {place}",
     "release a thread's lock before co_await, or use an async lock: other tasks on that thread "
     "may need it, and the task may resume on another."},
    {Rule::kUnexpectedLocks, "lock held where none was expected: {locks}, in {place}",
     advice::kUnlockThenCall},
    {Rule::kJoinUnderLock,
     "lock held across a join: the joined thread also takes {locks}, in {place}",
     advice::kUnlockThenJoin},
    {Rule::kMutualCalls, "executor cycle: {subjects} call each other, in {place}", kOneWayAdvice},
    {Rule::kCallAgainstLayers,
     "executor cycle: {subject} in layer {subject_layer} calls {target} in layer {target_layer}, "
     "in {place}",
     kOneWayAdvice},
    {Rule::kCodeOnWrongExecutor, "wrong thread: code for {target} ran on {actor}, in {place}",
     kWrongExecutorAdvice},
    {Rule::kObjectOnWrongExecutor,
     "wrong thread: {subject} {text} on {actor}, outside {target}, in {place}",
     kWrongExecutorAdvice},
    {Rule::kMisusedAnnotation, "misused annotation: {text}, in {place}",
     "create each thing, with a short name, before its first use, and pair each begin with an end "
     "on one thread."},
};

}  // namespace waitgraph
