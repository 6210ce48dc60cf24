// Every rule, a row each. analysis/ finds what breaks a rule, and report/rules/ has its words.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "libwaitgraph/model/unknown_values.h"

namespace waitgraph {

// clang-format off
#define WAITGRAPH_FINDING_KINDS(ROW) \
  ROW(kDeadlock, "deadlock") \
  ROW(kSelfJoin, "self-join") \
  ROW(kAbandonedLock, "abandoned-lock") \
  ROW(kPoolStarvation, "pool-starvation") \
  ROW(kDeadExecutor, "dead-executor") \
  ROW(kStall, "stall") \
  ROW(kLockHeldDispatch, "lock-held-dispatch") \
  ROW(kLockHeldJoin, "lock-held-join") \
  ROW(kLockOrder, "lock-order") \
  ROW(kExecutorCycle, "executor-cycle") \
  ROW(kWrongThread, "wrong-thread") \
  ROW(kLifecycle, "lifecycle") \
  ROW(kLease, "lease") \
  ROW(kAnnotationMisuse, "annotation-misuse") \
  ROW(kLockMisuse, "lock-misuse") \
  ROW(kCrash, "crash")

#define WAITGRAPH_SEVERITIES(ROW) \
  ROW(kHint, "hint") \
  ROW(kWarning, "warning") \
  ROW(kError, "error")
// clang-format on
WAITGRAPH_NAMED_ENUM(FindingKind, WAITGRAPH_FINDING_KINDS);
WAITGRAPH_NAMED_ENUM(Severity, WAITGRAPH_SEVERITIES);

constexpr Severity StandInFor(Severity /*tag*/) { return Severity::kError; }

namespace rule_traits {

enum : uint32_t {
  kHang = 1 << 0,      // Its culprits are stuck now, so it may be what another finding foretold.
  kHazard = 1 << 1,    // It has struck if a hang has its places, or two of its resources.
  kStranded = 1 << 2,  // It has struck if a hang has all of its resources.
};

}  // namespace rule_traits

// RULE(enumerator, kind, severity, name, traits). The name is saved as `rule` and is part of the
// fingerprint, so a released rule's never changes, even if it is empty.
// clang-format off
#define WAITGRAPH_RULES(RULE) \
  /* Cycles of waits, by what they pass through. */ \
  RULE(kLockCycle, kDeadlock, kError, "", kHang) \
  RULE(kRelock, kDeadlock, kError, "", kHang) \
  RULE(kReadLockUpgrade, kDeadlock, kError, "", kHang) \
  RULE(kReaderBehindWriter, kDeadlock, kError, "", kHang) \
  RULE(kDeclaredLockCycle, kDeadlock, kError, "", kHang) \
  RULE(kFileLockCycle, kDeadlock, kError, "", kHang) \
  RULE(kGilCycle, kDeadlock, kError, "", kHang) \
  RULE(kPythonRelock, kDeadlock, kError, "", kHang) \
  RULE(kLoaderLockCycle, kDeadlock, kError, "", kHang) \
  RULE(kRecursiveInitialiser, kDeadlock, kError, "", kHang) \
  RULE(kInitialiserCycle, kDeadlock, kError, "", kHang) \
  RULE(kCondvarDestroyedInUse, kDeadlock, kError, "", kHang) \
  RULE(kConditionWaitUnderLock, kDeadlock, kError, "", kHang) \
  RULE(kWaitUnderLock, kDeadlock, kError, "", kHang) \
  RULE(kWaitForOwnSignal, kDeadlock, kError, "", kHang) \
  RULE(kWaitForOwnExecutor, kDeadlock, kError, "", kHang) \
  RULE(kExecutorAndLockCycle, kDeadlock, kError, "", kHang) \
  RULE(kExecutorWaitCycle, kDeadlock, kError, "", kHang) \
  RULE(kJoinAndLockCycle, kDeadlock, kError, "", kHang) \
  RULE(kJoinCycle, kDeadlock, kError, "", kHang) \
  RULE(kLibraryCallCycle, kDeadlock, kError, "", kHang) \
  RULE(kFullChannelCycle, kDeadlock, kError, "", kHang) \
  RULE(kEmptyChannelCycle, kDeadlock, kError, "", kHang) \
  RULE(kTaskNeedsBlockedThread, kDeadlock, kError, "", kHang) \
  RULE(kTaskWaitCycle, kDeadlock, kError, "", kHang) \
  RULE(kDrainCycle, kDeadlock, kError, "", kHang) \
  RULE(kStepNeedsBlockedLoop, kDeadlock, kError, "", kHang) \
  RULE(kStepWaitCycle, kDeadlock, kError, "", kHang) \
  RULE(kRemoteCallCycle, kDeadlock, kError, "", kHang) \
  RULE(kSessionCycle, kDeadlock, kError, "", kHang) \
  /* Other hangs. */ \
  RULE(kStarvedPool, kPoolStarvation, kError, "", kHang) \
  RULE(kBlockedPool, kPoolStarvation, kError, "blocked-pool", kHang) \
  RULE(kStalledCall, kStall, kError, "", 0) \
  RULE(kUnservedExecutor, kDeadExecutor, kError, "", kHang) \
  RULE(kExecutorLeftByItsWaiter, kDeadExecutor, kError, "", kHang) \
  RULE(kWakerLostInFork, kDeadExecutor, kError, "", kHang) \
  RULE(kWakerKilled, kDeadExecutor, kError, "", kHang) \
  RULE(kWaiterLostInFork, kAbandonedLock, kError, "", 0) \
  RULE(kWaiterDied, kAbandonedLock, kError, "", 0) \
  RULE(kHolderExited, kAbandonedLock, kError, "", 0) \
  RULE(kHolderLostInFork, kAbandonedLock, kError, "", 0) \
  RULE(kFrozenProcess, kStall, kError, "", 0) \
  RULE(kUntimedHolder, kStall, kError, "", 0) \
  RULE(kUnknownHolders, kStall, kError, "", 0) \
  RULE(kUntimedTeardown, kStall, kError, "", 0) \
  RULE(kTimedOut, kStall, kError, "", 0) \
  /* Hangs, by what has become of the holder. */ \
  RULE(kHandlerReentersAllocator, kDeadlock, kError, "", kHang) \
  RULE(kHandlerReentersLibc, kDeadlock, kError, "", kHang) \
  RULE(kHandlerNeedsLock, kDeadlock, kError, "", kHang) \
  RULE(kYieldUnderLock, kDeadlock, kError, "", kHang) \
  RULE(kRelockAmongFibers, kDeadlock, kError, "", kHang) \
  RULE(kRelockAfterReturn, kDeadlock, kError, "", kHang) \
  RULE(kHolderReturned, kAbandonedLock, kError, "", 0) \
  RULE(kIdleHolder, kStall, kError, "", 0) \
  RULE(kEndlessSpin, kStall, kError, "", 0) \
  /* Calls, joins and expectations. */ \
  RULE(kSelfDispatch, kDeadlock, kError, "", kHang) \
  RULE(kSelfJoin, kSelfJoin, kError, "", 0) \
  RULE(kSelfJoinByLastOwner, kSelfJoin, kError, "", 0) \
  RULE(kPostToStopped, kDeadExecutor, kError, "", kStranded) \
  RULE(kTaskPostedToStopped, kDeadExecutor, kError, "", kStranded) \
  RULE(kStepPostedToStopped, kDeadExecutor, kError, "", kStranded) \
  RULE(kCallUnderLock, kLockHeldDispatch, kWarning, "", kHazard) \
  RULE(kCallUnderNeededLock, kLockHeldDispatch, kWarning, "", kHazard) \
  RULE(kRemoteCallUnderLock, kLockHeldDispatch, kWarning, "", kHazard) \
  RULE(kSuspendedUnderLock, kLockHeldDispatch, kWarning, "", kHazard) \
  RULE(kUnexpectedLocks, kLockHeldDispatch, kWarning, "", kHazard) \
  RULE(kJoinUnderLock, kLockHeldJoin, kWarning, "", kHazard) \
  RULE(kMutualCalls, kExecutorCycle, kWarning, "", kHazard) \
  RULE(kCallAgainstLayers, kExecutorCycle, kWarning, "", kHazard) \
  RULE(kCodeOnWrongExecutor, kWrongThread, kError, "", 0) \
  RULE(kObjectOnWrongExecutor, kWrongThread, kError, "", 0) \
  RULE(kMisusedAnnotation, kAnnotationMisuse, kWarning, "", kHazard) \
  RULE(kCrashUnderSteering, kCrash, kError, "", 0) \
  /* Misuse of a lock. */ \
  RULE(kRefusedRelock, kDeadlock, kError, "refused-relock", 0) \
  RULE(kHandledRelock, kLockMisuse, kHint, "handled-relock", 0) \
  RULE(kStrayUnlock, kLockMisuse, kHint, "stray-unlock", 0) \
  RULE(kHandOver, kLockMisuse, kHint, "hand-over", 0) \
  RULE(kInitialisedInUse, kLockMisuse, kHint, "initialised-in-use", 0) \
  RULE(kDestroyedInUse, kLockMisuse, kHint, "destroyed-in-use", 0) \
  RULE(kFreedInUse, kLockMisuse, kHint, "freed-in-use", 0) \
  RULE(kUsedAfterDestroy, kLockMisuse, kHint, "used-after-destroy", 0) \
  RULE(kEndedHolding, kLockMisuse, kHint, "ended-holding", 0) \
  RULE(kWaitWithoutMutex, kLockMisuse, kHint, "wait-without-mutex", 0) \
  RULE(kTwoMutexes, kLockMisuse, kHint, "two-mutexes", 0) \
  /* Tracked objects and their steps. */ \
  RULE(kWorkAfterClose, kLifecycle, kError, "work-after-close", 0) \
  RULE(kNotJoined, kLifecycle, kError, "not-joined", 0) \
  RULE(kTasksInFlight, kLifecycle, kError, "tasks-in-flight", 0) \
  RULE(kStaleTask, kLifecycle, kError, "stale-task", 0) \
  RULE(kSelfDetached, kLifecycle, kError, "self-detached", 0) \
  RULE(kDestroyedOnWorker, kWrongThread, kError, "destroyed-on-worker", 0) \
  RULE(kLenderDestroyed, kLifecycle, kError, "lender-destroyed", 0) \
  RULE(kUnloadedWithObject, kLifecycle, kError, "unloaded-with-object", 0) \
  RULE(kUnloadedWithCallback, kLifecycle, kError, "unloaded-with-callback", 0) \
  RULE(kStepTooEarly, kLifecycle, kError, "step-too-early", 0) \
  RULE(kStepReentered, kLifecycle, kError, "step-reentered", 0) \
  RULE(kStepCompletedTwice, kLifecycle, kError, "step-completed-twice", 0) \
  RULE(kStepCycle, kLifecycle, kError, "step-cycle", kHazard) \
  /* Orders of acquisition. */ \
  RULE(kInvertedOrder, kLockOrder, kWarning, "", kHazard) \
  RULE(kOrderBehindWriter, kLockOrder, kWarning, "", kHazard) \
  RULE(kRepeatedReadLock, kLockOrder, kWarning, "", kHazard) \
  RULE(kRuledOutOrder, kLockOrder, kWarning, "", kHazard) \
  /* Services. */ \
  RULE(kOrderWithinClass, kLockOrder, kWarning, "", kHazard) \
  RULE(kOrderBetweenClasses, kLockOrder, kWarning, "", kHazard) \
  RULE(kPastLease, kLease, kWarning, "past-lease", kHazard) \
  RULE(kCallOutlastsLease, kLease, kWarning, "call-outlasts-lease", kHazard) \
  RULE(kPastDeadline, kLease, kWarning, "past-deadline", kHazard)
// clang-format on

enum class Rule : uint8_t { WAITGRAPH_RULES(WAITGRAPH_NAMED_ENUMERATOR) };

struct RuleRow {
  Rule rule;
  FindingKind kind;
  Severity severity;
  std::string_view name;
  uint32_t traits;
};

inline constexpr auto kRules = [] {
  using namespace rule_traits;
#define WAITGRAPH_ROW(enumerator, kind, severity, name, traits) \
  RuleRow{Rule::enumerator, FindingKind::kind, Severity::severity, name, traits},
  return std::array{WAITGRAPH_RULES(WAITGRAPH_ROW)};
#undef WAITGRAPH_ROW
}();

constexpr const RuleRow& RowOf(Rule rule) { return kRules.at(static_cast<size_t>(rule)); }

}  // namespace waitgraph
