// Every kind of incident that the shim records, a row each, for the shim and all readers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace waitgraph {
namespace incident_traits {

enum : uint32_t {
  kPublished = 1 << 0,  // It is between services, so a host tells the cluster of it.
  kExchange = 1 << 1,   // It is a finding only beside what other services did.
  // Its target was misused. If `other` had it, that is the one held lock, whose `other_site` is set
  // in place of its site if `other` had let go of it in a condition wait.
  kOfLock = 1 << 2,
};

}  // namespace incident_traits

// INCIDENT(enumerator, code in a ledger, name in a saved report, traits). Codes and saved names are
// released, so they never change; the order of the rows means nothing.
// clang-format off
#define WAITGRAPH_INCIDENT_KINDS(INCIDENT) \
  INCIDENT(kSelfJoin, 1, "self-join", 0) \
  INCIDENT(kSyncCall, 2, "sync-call", 0) \
  INCIDENT(kJoinUnderLock, 3, "join-under-lock", 0) \
  /* ExpectNoLocksHeld failed, and ExpectOn did. */ \
  INCIDENT(kUnexpectedLocks, 4, "unexpected-locks", 0) \
  INCIDENT(kWrongExecutor, 5, "wrong-executor", 0) \
  /* Of an annotation. Its text says how. */ \
  INCIDENT(kMisuse, 6, "misuse", 0) \
  /* A synchronous call to a serial queue that the thread is running. */ \
  INCIDENT(kSelfDispatch, 7, "self-dispatch", 0) \
  /* Its count falls again if the executor is served after all. */ \
  INCIDENT(kPostToStopped, 8, "post-to-stopped", 0) \
  INCIDENT(kWorkAfterClose, 9, "work-after-close", 0) \
  INCIDENT(kNotJoined, 10, "not-joined", 0) \
  INCIDENT(kTasksInFlight, 11, "tasks-in-flight", 0) \
  INCIDENT(kStaleTask, 12, "stale-task", 0) \
  INCIDENT(kSelfDetached, 13, "self-detached", 0) \
  INCIDENT(kDestroyedOnWorker, 14, "destroyed-on-worker", 0) \
  /* The subjects are the lender and a borrower. */ \
  INCIDENT(kLenderDestroyed, 15, "lender-destroyed", 0) \
  INCIDENT(kUnloadedWithObject, 16, "unloaded-with-object", 0) \
  INCIDENT(kUnloadedWithCallback, 17, "unloaded-with-callback", 0) \
  /* The subjects are the step and a prerequisite. */ \
  INCIDENT(kStepTooEarly, 18, "step-too-early", 0) \
  INCIDENT(kStepReentered, 19, "step-reentered", 0) \
  INCIDENT(kStepCompletedTwice, 20, "step-completed-twice", 0) \
  /* Each subject comes after the next, and the last one after the first. */ \
  INCIDENT(kStepCycle, 21, "step-cycle", 0) \
  INCIDENT(kSuspendedUnderLock, 22, "suspended-under-lock", 0) \
  INCIDENT(kRemoteCall, 23, "remote-call", kPublished | kExchange) \
  INCIDENT(kNamedAcquire, 24, "named-acquire", kPublished | kExchange) \
  /* While serving a request. */ \
  INCIDENT(kNamedRelease, 25, "named-release", kPublished | kExchange) \
  INCIDENT(kPastLease, 26, "past-lease", kPublished) \
  INCIDENT(kCallOutlastsLease, 27, "call-outlasts-lease", kPublished) \
  INCIDENT(kPastDeadline, 28, "past-deadline", kPublished) \
  /* EDEADLK from a rwlock, and from an error-checking mutex. */ \
  INCIDENT(kRelock, 32, "relock", kOfLock) \
  INCIDENT(kCheckedRelock, 33, "checked-relock", kOfLock) \
  INCIDENT(kStrayUnlock, 34, "stray-unlock", kOfLock) \
  INCIDENT(kHandOver, 35, "hand-over", kOfLock) \
  INCIDENT(kInitialisedInUse, 36, "initialised-in-use", kOfLock) \
  INCIDENT(kDestroyedInUse, 37, "destroyed-in-use", kOfLock) \
  INCIDENT(kFreedInUse, 38, "freed-in-use", kOfLock) \
  INCIDENT(kUsedAfterDestroy, 39, "used-after-destroy", kOfLock) \
  INCIDENT(kEndedHolding, 40, "ended-holding", kOfLock) \
  INCIDENT(kWaitWithoutMutex, 41, "wait-without-mutex", kOfLock) \
  /* The target is the condition variable. The thread's mutex is held first, then the other's. */ \
  INCIDENT(kTwoMutexes, 42, "two-mutexes", kOfLock)
// clang-format on

enum class IncidentKind : uint32_t {
#define WAITGRAPH_ENUMERATOR(enumerator, code, name, traits) enumerator = (code),
  WAITGRAPH_INCIDENT_KINDS(WAITGRAPH_ENUMERATOR)
#undef WAITGRAPH_ENUMERATOR
};

struct IncidentKindRow {
  IncidentKind value;
  std::string_view name;
  uint32_t traits;
};

inline constexpr auto kIncidentKinds = [] {
  using namespace incident_traits;
#define WAITGRAPH_ROW(enumerator, code, name, traits) \
  IncidentKindRow{IncidentKind::enumerator, name, traits},
  return std::array{WAITGRAPH_INCIDENT_KINDS(WAITGRAPH_ROW)};
#undef WAITGRAPH_ROW
}();

// Null for a code that has no row.
constexpr const IncidentKindRow* RowOf(IncidentKind kind) {
  for (const IncidentKindRow& row : kIncidentKinds) {
    if (row.value == kind) return &row;
  }
  return nullptr;
}

constexpr uint32_t TraitsOf(IncidentKind kind) {
  const IncidentKindRow* row = RowOf(kind);
  return row != nullptr ? row->traits : 0;
}

constexpr bool IsPublished(IncidentKind kind) {
  return (TraitsOf(kind) & incident_traits::kPublished) != 0;
}

constexpr bool IsLockMisuse(IncidentKind kind) {
  return (TraitsOf(kind) & incident_traits::kOfLock) != 0;
}

constexpr bool IsExchange(IncidentKind kind) {
  return (TraitsOf(kind) & incident_traits::kExchange) != 0;
}

}  // namespace waitgraph
