#include "libwaitgraph/analysis/incidents/misuses.h"

#include <algorithm>
#include <span>

#include "libwaitgraph/analysis/facts.h"

namespace waitgraph {
namespace {

// What the thread did to the lock, and then who had it.
Finding DoneToLock(const Incident& misuse, Rule rule, Relation relation) {
  Finding finding = FindingFrom(misuse, rule);
  finding.facts = {{relation, misuse.actor, misuse.target, misuse.stack}};
  if (misuse.held.empty() || !misuse.other) return finding;
  const HeldLock& held = misuse.held.front();
  if (held.other_stack) {
    finding.facts.push_back({Relation::kNeededBack, *misuse.other, held.lock, held.other_stack});
    return finding;
  }
  Relation holding = held.is_shared ? Relation::kReads : Relation::kHolds;
  if (misuse.other == misuse.actor) holding = Relation::kWhileHolding;
  finding.facts.push_back({holding, *misuse.other, held.lock, held.stack});
  return finding;
}

// For a misuse that has no call of its own.
Finding NeverReleased(const Incident& misuse, Rule rule) {
  Finding finding = FindingFrom(misuse, rule);
  for (const HeldLock& held : misuse.held) {
    finding.facts.push_back({held.is_shared ? Relation::kTookToRead : Relation::kTook, misuse.actor,
                             held.lock, held.stack});
  }
  return finding;
}

std::optional<Finding> TwoMutexes(const Incident& wait) {
  if (wait.held.size() != 2 || !wait.other) return std::nullopt;
  Finding finding = FindingFrom(wait, Rule::kTwoMutexes);
  finding.facts = {{Relation::kWaitedOn, wait.actor, wait.target, wait.stack},
                   {Relation::kWith, wait.actor, wait.held[0].lock},
                   {Relation::kWaitedOn, *wait.other, wait.target, wait.held[1].other_stack},
                   {Relation::kWith, *wait.other, wait.held[1].lock}};
  return finding;
}

bool AlsoHappened(std::span<const Incident> incidents, IncidentKind kind, const Incident& misuse) {
  return std::ranges::any_of(incidents, [&](const Incident& other) {
    return other.kind == kind && other.target == misuse.target;
  });
}

// A process may exit while its threads hold locks, and static destructors then destroy those.
bool IsDuringExit(const Snapshot& snapshot, const Incident& misuse) {
  return misuse.stack &&
         std::ranges::any_of(snapshot.stacks[*misuse.stack].frames, [](const Frame& frame) {
           return frame.function == "exit" || frame.function == "__run_exit_handlers";
         });
}

bool AreInOneFunction(const Stack& one, const Stack& other) {
  const auto own_functions = [](const Stack& stack) {
    std::vector<std::string_view> functions;
    for (const Frame& frame : stack.frames) {
      if (!frame.is_library) functions.emplace_back(frame.function);
    }
    return functions;
  };
  const std::vector<std::string_view> ones = own_functions(one);
  const std::vector<std::string_view> others = own_functions(other);
  // Either may be cut short.
  const auto [in_ones, in_others] = std::ranges::mismatch(ones, others);
  return in_ones == ones.end() || in_others == others.end();
}

// A callee that ignores the error unlocks for its caller, whose own unlock then fails. A test of
// the mutex makes the same calls, but from one function.
bool WasIgnored(const Snapshot& snapshot, const Incident& relock) {
  const std::span<const Incident> later(&relock, std::to_address(snapshot.incidents.end()));
  return AlsoHappened(later, IncidentKind::kStrayUnlock, relock) && relock.stack &&
         !relock.held.empty() && relock.held.front().stack &&
         !AreInOneFunction(snapshot.stacks[*relock.stack],
                           snapshot.stacks[*relock.held.front().stack]);
}

}  // namespace

std::optional<Finding> ExplainMisuse(const Snapshot& snapshot, const Incident& misuse) {
  const auto has_ended_openly = [&] {
    return AlsoHappened(snapshot.incidents, IncidentKind::kDestroyedInUse, misuse) ||
           AlsoHappened(snapshot.incidents, IncidentKind::kInitialisedInUse, misuse);
  };
  switch (misuse.kind) {
    case IncidentKind::kRelock:
      return DoneToLock(misuse, Rule::kRefusedRelock, Relation::kAskedFor);
    case IncidentKind::kCheckedRelock:
      return DoneToLock(misuse,
                        WasIgnored(snapshot, misuse) ? Rule::kRefusedRelock : Rule::kHandledRelock,
                        Relation::kAskedFor);
    case IncidentKind::kStrayUnlock:
      return DoneToLock(misuse, Rule::kStrayUnlock, Relation::kUnlocked);
    case IncidentKind::kHandOver:
      return DoneToLock(misuse, Rule::kHandOver, Relation::kUnlocked);
    case IncidentKind::kInitialisedInUse:
      return DoneToLock(misuse, Rule::kInitialisedInUse, Relation::kInitialised);
    case IncidentKind::kDestroyedInUse:
      if (IsDuringExit(snapshot, misuse)) return std::nullopt;
      return DoneToLock(misuse, Rule::kDestroyedInUse, Relation::kDestroyed);
    case IncidentKind::kFreedInUse:
      if (misuse.stack) return DoneToLock(misuse, Rule::kFreedInUse, Relation::kDestroyed);
      if (misuse.held.empty() || has_ended_openly()) return std::nullopt;
      return NeverReleased(misuse, Rule::kFreedInUse);
    case IncidentKind::kUsedAfterDestroy:
      return DoneToLock(misuse, Rule::kUsedAfterDestroy, Relation::kUsed);
    case IncidentKind::kEndedHolding:
      if (misuse.held.empty() || has_ended_openly()) return std::nullopt;
      return NeverReleased(misuse, Rule::kEndedHolding);
    case IncidentKind::kWaitWithoutMutex:
      return DoneToLock(misuse, Rule::kWaitWithoutMutex, Relation::kWaitedWithout);
    case IncidentKind::kTwoMutexes:
      return TwoMutexes(misuse);
    default:
      return std::nullopt;
  }
}

}  // namespace waitgraph
