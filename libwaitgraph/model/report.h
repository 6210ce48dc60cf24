// A snapshot with what the analysis made of it. Renderers read nothing else.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

enum class FindingKind {
  kDeadlock,
  kSelfJoin,
  kAbandonedLock,
  kPoolStarvation,
  kDeadExecutor,
  kStall,
  kLockHeldDispatch,
  kLockHeldJoin,
  kLockOrder,
  kExecutorCycle,
  kWrongThread,
  kLifecycle,
  kAnnotationMisuse,
};

enum class Severity { kWarning, kError };

// How a step's actor stands to its resource. Those before kHolds open a paragraph, and the others
// add to the one that is open.
enum class Relation {
  kIs,  // In no wait that has a resource.
  kWaits,
  kWaitsToRead,
  kRelocks,
  kCalled,
  kJoined,
  kTook,
  kTookToRead,
  kReached,
  kPosted,
  kRan,
  kCompleted,
  kDestroyed,
  kUnloaded,
  kOrdered,

  kHolds,
  kReads,
  kQueued,
  kServes,
  kMayWake,
  kSignalled,
  kSignalledNobody,
  kWhileHolding,
  kWhileServing,
  kAlsoTook,
  kServed,
  kRuns,
  kWorksFor,
  kCreated,
  kAfter,
  kLentTo,
};

constexpr bool OpensParagraph(Relation relation) { return relation < Relation::kHolds; }

// One line of an explanation, and one edge of its graph.
struct Step {
  Relation relation = Relation::kIs;
  ActorId actor{};
  std::optional<ResourceId> resource;
  std::optional<StackId> stack;
  Confidence confidence = Confidence::kProven;

  bool operator==(const Step&) const = default;
};

struct Finding {
  FindingKind kind = FindingKind::kDeadlock;
  Severity severity = Severity::kError;
  Confidence confidence = Confidence::kProven;
  std::string rule;  // For a kind that has several, which one was broken.
  std::string summary;
  std::string fingerprint;
  uint64_t count = 1;
  std::vector<ActorId> culprits;
  std::vector<Step> steps;
  std::vector<Step> victims;      // The wait of each actor that is stuck behind the culprits.
  std::vector<ObjectId> objects;  // Whose timelines are part of the evidence.
  std::vector<std::string> remarks;
  std::string advice;
};

struct Report {
  Snapshot snapshot;
  std::vector<Finding> findings;
  std::vector<Finding> ruled_out;  // Cycles of locks that cannot deadlock, if asked for.
  std::vector<Step> chains;  // What the threads that no finding explains are doing, roots first.
  std::vector<ObjectId> shutdowns;  // The objects that are in the middle of theirs.
};

}  // namespace waitgraph
