// One line of an explanation, and one edge of its graph. A saved report calls it a step.
#pragma once

#include <cstdint>
#include <optional>

#include "libwaitgraph/model/confidence.h"
#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/model/unknown_values.h"

namespace waitgraph {

namespace relation_traits {

enum : uint32_t {
  kPresent = 1 << 0,     // It is what the actor does now.
  kPastWait = 1 << 1,    // The actor once waited for the resource.
  kDetail = 1 << 2,      // It adds to the paragraph that is open. The others open one.
  kIncidental = 1 << 3,  // It depends on the timing of a run, not on the bug.
  kWake = 1 << 4,        // It tells who last signalled the resource, if anyone did.

  kChanceDetail = kDetail | kIncidental,
  kSignal = kChanceDetail | kWake,
};

}  // namespace relation_traits

// How a fact's actor stands to its resource.
// clang-format off
#define WAITGRAPH_RELATIONS(ROW) \
  /* In no wait that has a resource. */ \
  ROW(kIs, "is", relation_traits::kPresent) \
  ROW(kWaits, "waits", relation_traits::kPresent) \
  ROW(kWaitsToRead, "waits-to-read", relation_traits::kPresent) \
  ROW(kRelocks, "relocks", relation_traits::kPresent) \
  ROW(kCalled, "called", relation_traits::kPastWait) \
  ROW(kJoined, "joined", relation_traits::kPastWait) \
  ROW(kTook, "took") \
  ROW(kTookToRead, "took-to-read") \
  ROW(kReached, "reached") \
  ROW(kPosted, "posted") \
  ROW(kRan, "ran") \
  ROW(kCompleted, "completed") \
  ROW(kDestroyed, "destroyed") \
  ROW(kUnloaded, "unloaded") \
  ROW(kOrdered, "ordered") \
  ROW(kSuspended, "suspended") \
  ROW(kUsed, "used") \
  ROW(kAskedFor, "asked-for") \
  ROW(kUnlocked, "unlocked") \
  ROW(kInitialised, "initialised") \
  ROW(kWaitedOn, "waited-on") \
  ROW(kWaitedWithout, "waited-without") \
  ROW(kWasHeld, "was-held") \
  ROW(kHolds, "holds", relation_traits::kDetail) \
  ROW(kReads, "reads", relation_traits::kDetail) \
  ROW(kQueued, "queued", relation_traits::kDetail) \
  ROW(kServes, "serves", relation_traits::kDetail) \
  ROW(kMayWake, "may-wake", relation_traits::kDetail) \
  ROW(kSignalled, "signalled", relation_traits::kSignal) \
  ROW(kSignalledNobody, "signalled-nobody", relation_traits::kSignal) \
  ROW(kSignalledEarly, "signalled-early", relation_traits::kSignal) \
  ROW(kSoleSignaller, "sole-signaller", relation_traits::kSignal) \
  ROW(kNeverSignalled, "never-signalled", relation_traits::kSignal) \
  ROW(kLeftByFork, "left-by-fork", relation_traits::kChanceDetail) \
  ROW(kWhileHolding, "while-holding", relation_traits::kDetail) \
  ROW(kWhileServing, "while-serving", relation_traits::kDetail) \
  ROW(kAlsoTook, "also-took", relation_traits::kChanceDetail) \
  ROW(kServed, "served", relation_traits::kDetail) \
  ROW(kRuns, "runs", relation_traits::kDetail) \
  ROW(kWorksFor, "works-for", relation_traits::kDetail) \
  ROW(kCreated, "created", relation_traits::kDetail) \
  ROW(kAfter, "after", relation_traits::kDetail) \
  ROW(kLentTo, "lent-to", relation_traits::kDetail) \
  ROW(kWith, "with", relation_traits::kDetail) \
  ROW(kNeededBack, "needed-back", relation_traits::kDetail) \
  /* How the actor had misused something that is awaited. */ \
  ROW(kUnlockedUnheld, "unlocked-unheld", relation_traits::kChanceDetail) \
  ROW(kInitialisedInUse, "initialised-in-use", relation_traits::kChanceDetail) \
  ROW(kDestroyedInUse, "destroyed-in-use", relation_traits::kChanceDetail) \
  ROW(kUsedDestroyed, "used-destroyed", relation_traits::kChanceDetail) \
  ROW(kWaitedUnheld, "waited-unheld", relation_traits::kChanceDetail) \
  ROW(kMixedMutexes, "mixed-mutexes", relation_traits::kChanceDetail)
// clang-format on
WAITGRAPH_NAMED_ENUM(Relation, WAITGRAPH_RELATIONS);

constexpr bool OpensParagraph(Relation relation) {
  return !RowHasTrait(relation, relation_traits::kDetail);
}
constexpr bool IsAboutNow(Relation relation) {
  return RowHasTrait(relation, relation_traits::kPresent);
}
constexpr bool IsPastWait(Relation relation) {
  return RowHasTrait(relation, relation_traits::kPastWait);
}
constexpr bool IsIncidental(Relation relation) {
  return RowHasTrait(relation, relation_traits::kIncidental);
}
constexpr bool IsSignal(Relation relation) { return RowHasTrait(relation, relation_traits::kWake); }

// For one wait. A thousand waiters for a pool of a thousand threads would take a million facts.
inline constexpr size_t kMaxHoldersListed = 16;

struct Fact {
  Relation relation = Relation::kIs;
  ActorId actor{};
  std::optional<ResourceId> resource;
  std::optional<StackId> stack;
  Confidence confidence = Confidence::kProven;
  UnknownValues unknowns;

  bool operator==(const Fact&) const = default;
};

}  // namespace waitgraph
