#include "libwaitgraph/analysis/incidents/history.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/analysis/incidents/lifecycle.h"
#include "libwaitgraph/analysis/services/leases.h"
#include "libwaitgraph/report/advice.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

class IncidentExplainer {
 public:
  IncidentExplainer(const Snapshot& snapshot, const Incident& incident)
      : snapshot_(snapshot), event_(incident) {}

  std::optional<Finding> Explain() const {
    switch (event_.kind) {
      case IncidentKind::kSelfJoin:
        return SelfJoin();
      case IncidentKind::kSyncCall:
        if (event_.held.empty() || (IsGuessAboutOthersCode(snapshot_, event_) && !IsLockNeeded()))
          return std::nullopt;
        return CallUnderLock();
      case IncidentKind::kJoinUnderLock:
        return event_.held.empty() ? std::nullopt : std::optional(JoinUnderLock());
      case IncidentKind::kUnexpectedLocks:
        return event_.held.empty() ? std::nullopt : std::optional(UnexpectedLocks());
      case IncidentKind::kWrongExecutor:
        return WrongExecutor();
      case IncidentKind::kSelfDispatch:
        return SelfDispatch();
      case IncidentKind::kSuspendedUnderLock:
        return event_.held.empty() ? std::nullopt : std::optional(SuspendedUnderLock());
      case IncidentKind::kRemoteCall:
        return event_.held.empty() ? std::nullopt : std::optional(RemoteCallUnderLock());
      case IncidentKind::kPastLease:
      case IncidentKind::kCallOutlastsLease:
      case IncidentKind::kPastDeadline:
        return ExplainOverrun(snapshot_, event_);
      case IncidentKind::kPostToStopped:
        return PostToStopped();
      case IncidentKind::kMisuse:
        return Start(FindingKind::kAnnotationMisuse, Relation::kReached,
                     "misused annotation: " + event_.text);
      default:
        return ExplainLifecycleEvent(snapshot_, event_);
    }
  }

 private:
  Finding Start(FindingKind kind, Relation relation, std::string_view summary) const {
    Finding finding = FindingFrom(snapshot_, event_, kind, summary);
    finding.facts = {{relation, event_.actor, event_.target, event_.stack, event_.confidence}};
    return finding;
  }

  std::string Target() const {
    return event_.target ? DescribeResource(snapshot_, *event_.target) : "an executor";
  }

  std::string HeldLocks() const {
    std::vector<std::string> names;
    names.reserve(event_.held.size());
    for (const HeldLock& held : event_.held)
      names.push_back(DescribeResource(snapshot_, held.lock));
    return JoinWords(names);
  }

  void ListHeldLocks(Finding& finding) const {
    for (const HeldLock& held : event_.held) {
      finding.facts.push_back({Relation::kWhileHolding, event_.actor, held.lock, held.stack});
      if (held.other_stack && event_.other) {
        finding.facts.push_back({Relation::kAlsoTook, *event_.other, held.lock, held.other_stack});
      }
    }
  }

  bool StackHas(std::string_view part) const {
    return event_.stack &&
           std::ranges::any_of(snapshot_.stacks[*event_.stack].frames, [&](const Frame& frame) {
             return frame.function.find(part) != std::string::npos;
           });
  }

  Finding SelfJoin() const {
    Finding finding =
        Start(FindingKind::kSelfJoin, Relation::kJoined,
              fmt::format("self-join: {} joined itself", DescribeActor(snapshot_, event_.actor)));
    if (StackHas("_Sp_counted") || StackHas("__release_shared")) {
      finding.remarks.emplace_back(
          "The last shared_ptr to the object died on the object's own thread.");
    }
    return finding;
  }

  bool IsLockNeeded() const {
    return std::ranges::any_of(event_.held,
                               [](const HeldLock& held) { return held.other_stack.has_value(); });
  }

  Finding CallUnderLock() const {
    Finding finding = Start(FindingKind::kLockHeldDispatch, Relation::kCalled,
                            fmt::format("lock held across a synchronous call: {} over a call to {}",
                                        HeldLocks(), Target()));
    finding.facts.clear();
    ExplainCall(event_, finding.facts);
    ListHeldLocks(finding);
    finding.remarks.emplace_back(
        IsLockNeeded()
            ? "The executor has been seen taking that lock, so this can deadlock today."
            : "The executor has not been seen taking that lock. It deadlocks once it does.");
    return finding;
  }

  Finding SuspendedUnderLock() const {
    Finding finding =
        Start(FindingKind::kLockHeldDispatch, Relation::kSuspended,
              fmt::format("lock held across a suspension: {} in {}", HeldLocks(), Target()));
    ListHeldLocks(finding);
    finding.advice =
        "release a thread's lock before co_await, or use an async lock: other tasks on that thread "
        "may need it, and the task may resume on another.";
    return finding;
  }

  Finding RemoteCallUnderLock() const {
    Finding finding = Start(
        FindingKind::kLockHeldDispatch, Relation::kCalled,
        fmt::format("lock held across a remote call: {} over a call to {}", HeldLocks(), Target()));
    ListHeldLocks(finding);
    return finding;
  }

  Finding JoinUnderLock() const {
    Finding finding =
        Start(FindingKind::kLockHeldJoin, Relation::kJoined,
              fmt::format("lock held across a join: the joined thread also takes {}", HeldLocks()));
    ListHeldLocks(finding);
    return finding;
  }

  Finding UnexpectedLocks() const {
    Finding finding = Start(FindingKind::kLockHeldDispatch, Relation::kReached,
                            fmt::format("lock held where none was expected: {}", HeldLocks()));
    ListHeldLocks(finding);
    return finding;
  }

  Finding WrongExecutor() const {
    const std::string thread = DescribeActor(snapshot_, event_.actor);
    Finding finding =
        Start(FindingKind::kWrongThread, Relation::kReached,
              event_.subjects.empty()
                  ? fmt::format("wrong thread: code for {} ran on {}", Target(), thread)
                  : fmt::format("wrong thread: {} {} on {}, outside {}",
                                DescribeResource(snapshot_, event_.subjects.front()), event_.text,
                                thread, Target()));
    if (event_.other) finding.facts.push_back({Relation::kServes, *event_.other, event_.target});
    return finding;
  }

  Finding PostToStopped() const {
    std::string work = "work";
    if (!event_.subjects.empty()) {
      const bool is_step = snapshot_.resources[event_.subjects.front()].kind == ResourceKind::kStep;
      work = (is_step ? "" : "a task of ") + DescribeResource(snapshot_, event_.subjects.front());
    }
    Finding finding =
        Start(FindingKind::kDeadExecutor, Relation::kPosted,
              fmt::format("dead executor: {} was posted to {}, which no thread serves any more",
                          work, Target()));
    if (event_.other) finding.facts.push_back({Relation::kServed, *event_.other, event_.target});
    return finding;
  }

  Finding SelfDispatch() const {
    Finding finding =
        Start(FindingKind::kDeadlock, Relation::kCalled,
              fmt::format("deadlock: a synchronous call to {} from itself", Target()));
    finding.facts.push_back({Relation::kServes, event_.actor, event_.target});
    return finding;
  }

  const Snapshot& snapshot_;
  const Incident& event_;
};

}  // namespace

std::vector<Finding> FindInIncidents(const Snapshot& snapshot) {
  std::vector<Finding> findings;
  for (const Incident& incident : snapshot.incidents) {
    std::optional<Finding> finding = IncidentExplainer(snapshot, incident).Explain();
    if (!finding) continue;
    if (finding->advice.empty()) finding->advice = AdviceFor(snapshot, *finding);
    findings.push_back(*std::move(finding));
  }
  return findings;
}

bool IsGuessAboutOthersCode(const Snapshot& snapshot, const Incident& call) {
  if (call.confidence == Confidence::kProven || !call.stack) return false;
  const std::vector<Frame>& frames = snapshot.stacks[*call.stack].frames;
  return !frames.empty() && std::ranges::all_of(frames, [](const Frame& frame) {
    return frame.is_library || frame.file.empty();
  });
}

void ExplainCall(const Incident& call, std::vector<Fact>& facts) {
  facts.push_back({Relation::kCalled, call.actor, call.target, call.stack, call.confidence});
  if (call.other) facts.push_back({Relation::kServes, *call.other, call.target});
  if (call.origin) facts.push_back({Relation::kWhileServing, call.actor, call.origin});
}

}  // namespace waitgraph
