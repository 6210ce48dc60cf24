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
  kLease,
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
  kSuspended,
  kUsed,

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
struct Fact {
  Relation relation = Relation::kIs;
  ActorId actor{};
  std::optional<ResourceId> resource;
  std::optional<StackId> stack;
  Confidence confidence = Confidence::kProven;

  bool operator==(const Fact&) const = default;
};

// Whom to abort in order to end a deadlock. It repeats what a recovery script needs of the actor.
struct Victim {
  ActorId actor{};
  ActorKind kind = ActorKind::kThread;
  int32_t id = 0;
  std::string name;
  int32_t pid = 0;
  std::string host;
  std::string reason;
};

struct Finding {
  FindingKind kind = FindingKind::kDeadlock;
  Severity severity = Severity::kError;
  Confidence confidence = Confidence::kProven;
  std::string rule;  // For a kind that has several, which one was broken.
  std::string summary;
  std::string fingerprint;
  uint64_t count = 1;
  std::optional<bool> is_new;  // Against a baseline.
  std::vector<std::string> tests;
  std::vector<ActorId> culprits;
  std::vector<Fact> facts;
  std::optional<Victim> victim;
  std::optional<uint64_t> time_left_ms;  // Until a lease or a deadline breaks the cycle.
  std::vector<Fact> blocked;      // The wait of each actor that is stuck behind the culprits.
  std::vector<ObjectId> objects;  // Whose timelines are part of the evidence.
  std::vector<std::string> remarks;
  std::string advice;
};

struct Suppression {
  std::string kind;
  std::string pattern;
  uint64_t count = 0;  // Of the findings that it has silenced.
};

struct Report {
  Snapshot snapshot;
  std::vector<Finding> findings;
  std::vector<Finding> ruled_out;  // Cycles of locks that cannot deadlock, if asked for.
  std::vector<Fact> chains;  // What the threads that no finding explains are doing, roots first.
  std::vector<ObjectId> shutdowns;  // The objects that are in the middle of theirs.
  std::vector<Suppression> suppressions;
};

}  // namespace waitgraph
