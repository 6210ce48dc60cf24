#include "libwaitgraph/report/advice.h"

#include <algorithm>

namespace waitgraph {
namespace {

constexpr const char* kOrderAdvice =
    "take these locks in one order everywhere, or together with std::scoped_lock.";
constexpr const char* kRereadAdvice =
    "never take a read lock twice in one thread when the rwlock prefers writers.";

class Evidence {
 public:
  Evidence(const Snapshot& snapshot, const Finding& finding)
      : snapshot_(snapshot), finding_(finding) {}

  bool Has(Relation relation) const {
    return std::ranges::find(finding_.facts, relation, &Fact::relation) != finding_.facts.end();
  }
  bool Has(ResourceKind kind) const {
    return HasResource([kind](ResourceKind each) { return each == kind; });
  }
  bool Has(Activity activity) const {
    return std::ranges::any_of(finding_.facts, [&](const Fact& step) {
      return snapshot_.actors[step.actor].activity == activity;
    });
  }
  bool HasResource(auto matches) const {
    return std::ranges::any_of(finding_.facts, [&](const Fact& step) {
      return step.resource && matches(snapshot_.resources[*step.resource].kind);
    });
  }
  bool IsAlone() const { return finding_.culprits.size() == 1; }

 private:
  const Snapshot& snapshot_;
  const Finding& finding_;
};

const char* SelfDeadlockAdvice(const Evidence& evidence) {
  if (evidence.Has(ResourceKind::kExecutor) || evidence.Has(ResourceKind::kDispatchQueue)) {
    return "run the work directly when already on its executor, or post it and do not wait.";
  }
  if (evidence.Has(ResourceKind::kOnce) || evidence.Has(ResourceKind::kStaticGuard)) {
    return "keep an initialiser from using the thing that it initialises.";
  }
  if (evidence.Has(Relation::kReads)) {
    return "release the read lock before taking the write lock, then check the state again.";
  }
  return "release the lock before calling code that takes it again, such as a callback, or give "
         "that code a variant that expects the lock to be held.";
}

// Null for a deadlock that involves none of these.
const char* AdviceOnAnnotated(const Evidence& evidence) {
  if (evidence.Has(ResourceKind::kRemoteCall)) {
    return "commit and release locks before calling another service, or pass it what it needs so "
           "that it takes none of them.";
  }
  if (evidence.Has(ResourceKind::kSessionClient)) {
    return "run all of one unit of work on one connection, or commit before waiting for anything "
           "else.";
  }
  if (evidence.Has(ResourceKind::kTask) && evidence.Has(ResourceKind::kExecutor)) {
    return "co_await the task instead of blocking on it, or block only on a thread that it never "
           "needs.";
  }
  if (evidence.Has(ResourceKind::kTask))
    return "hold no lock while awaiting a task that may need it.";
  if (!evidence.IsAlone() &&
      (evidence.Has(ResourceKind::kNamedLock) || evidence.Has(ResourceKind::kAsyncLock))) {
    return "take these locks in one order everywhere.";
  }
  if (evidence.Has(ResourceKind::kDrain)) {
    return "never drain from one of the object's own tasks, or while holding what they need: close "
           "there, and finish from outside once the last task has returned.";
  }
  if (evidence.Has(ResourceKind::kStep)) {
    return evidence.Has(ResourceKind::kExecutor)
               ? "do not block a loop on a step that it must run: go on from the step's completion."
               : "let no step wait for one that comes after it, and hold no lock while waiting for "
                 "one.";
  }
  return nullptr;
}

const char* DeadlockAdvice(const Evidence& evidence) {
  if (const char* advice = AdviceOnAnnotated(evidence)) return advice;
  if (evidence.Has(ResourceKind::kPipeRoom) || evidence.Has(ResourceKind::kSocketRoom)) {
    return "read the other side's output while it is written, not after waiting for that side.";
  }
  if (evidence.Has(ResourceKind::kPipeData) || evidence.Has(ResourceKind::kSocketData)) {
    return "close the ends that a process does not use, and hold no lock while waiting for input.";
  }
  if (evidence.IsAlone()) return SelfDeadlockAdvice(evidence);
  if (evidence.Has(ResourceKind::kGil)) {
    return "release the GIL before waiting for a lock, or take the GIL before the lock everywhere.";
  }
  if (evidence.Has(ResourceKind::kLoaderLock)) {
    return "hold no lock across dlopen or dlclose, and wait for nothing in a library's constructor "
           "or in a dl_iterate_phdr callback.";
  }
  if (evidence.Has(ResourceKind::kCondvarWaiters)) {
    return "wake and join every waiter before destroying a condition variable.";
  }
  if (evidence.Has(Relation::kMayWake) && !evidence.Has(ResourceKind::kCondvar)) {
    return "hold no lock while waiting for something that its other users must provide.";
  }
  if (evidence.Has(Relation::kMayWake) || evidence.Has(Relation::kRelocks)) {
    return "hold no outer lock while waiting: a condition wait releases only its own mutex.";
  }
  if (evidence.Has(ResourceKind::kExecutor)) {
    return evidence.HasResource(IsLock) ? "copy what the call needs, release the lock and then "
                                          "call; or post without waiting."
                                        : "let synchronous calls and joins go one way only, and "
                                          "post in the other direction.";
  }
  if (evidence.Has(ResourceKind::kThreadExit) || evidence.Has(ResourceKind::kProcessExit)) {
    return evidence.HasResource(IsLock)
               ? "set the stop flag under the lock, release the lock, and then join."
               : "let one owner join the others, so that no two wait for each other's exit.";
  }
  if (evidence.Has(Relation::kQueued)) {
    return kRereadAdvice;
  }
  if (evidence.Has(ResourceKind::kOnce) || evidence.Has(ResourceKind::kStaticGuard)) {
    return "run the initialiser before taking the lock, or take no lock inside it.";
  }
  if (evidence.Has(ResourceKind::kFileLock)) return "lock these files in one order everywhere.";
  return kOrderAdvice;
}

}  // namespace

std::string AdviceFor(const Snapshot& snapshot, const Finding& finding) {
  const Evidence evidence(snapshot, finding);
  switch (finding.kind) {
    case FindingKind::kDeadlock:
      return DeadlockAdvice(evidence);
    case FindingKind::kSelfJoin:
      return kOwnedWorkerAdvice;
    case FindingKind::kAbandonedLock:
      return evidence.Has(Activity::kLostInFork)
                 ? "exec straight after fork, or take the lock across fork with pthread_atfork."
                 : "release the lock on every path with a scoped guard. Between processes, use a "
                   "robust mutex.";
    case FindingKind::kPoolStarvation:
      return "never wait inside a pool for work on the same pool: chain a continuation, or give "
             "the subtasks a pool of their own. More threads only make it rarer.";
    case FindingKind::kDeadExecutor:
      return "stop an executor only after its callers, and make posting to a stopped one fail.";
    case FindingKind::kStall:
      return evidence.Has(Relation::kSignalledNobody)
                 ? "if a signal came too early, change the condition under the waiter's mutex, and "
                   "wait with a predicate."
                 : "the first threads listed are the roots: find out what should have woken them.";
    case FindingKind::kLockHeldDispatch:
      return "copy what the call needs, release the lock and then call; or post without waiting.";
    case FindingKind::kLockHeldJoin:
      return "set the stop flag under the lock, release the lock, and then join.";
    case FindingKind::kLockOrder:
      return finding.culprits.size() == 2 && finding.facts.size() == 3 ? kRereadAdvice
                                                                       : kOrderAdvice;
    case FindingKind::kExecutorCycle:
      return "let synchronous calls go one way only, and post in the other direction.";
    case FindingKind::kWrongThread:
      return "post this work to the executor that it belongs on.";
    case FindingKind::kLifecycle:  // Each rule of these two has its own.
    case FindingKind::kLease:
    case FindingKind::kAnnotationMisuse:
      break;
  }
  return "create each thing, with a short name, before its first use, and pair each begin with an "
         "end on one thread.";
}

}  // namespace waitgraph
