// The records of tracked objects and teardown steps, and the dependencies between them. All but the
// first two need the lock.
#pragma once

#include <span>

#include "interpose/annotations/annotation.h"
#include "interpose/core/recycled.h"
#include "interpose/core/short_lock.h"
#include "interpose/evidence/incidents.h"

namespace waitgraph::shim {

inline constexpr size_t kStages = 5;  // The bits of WAITGRAPH_STAGE_ALL.

// A record, and the parts of it that no reader looks at.
struct Tracked : ledger::Tracked {
  Tracked* chain;
  uint64_t key;
  uint32_t generation;  // What its tickets say. It changes at each reuse.
  bool needs_join;
  bool has_been_blamed;  // What is wrong with its end, or with its order, has been recorded.
  ledger::Object homes[kStages];
  const ThreadSlot* detached_worker;
  ledger::Pointer code;          // Where it was created.
  ledger::Pointer pending_code;  // Where all that is pending was queued, or 0.
  uint64_t completed_in;         // The invocation during which a step completed.
  // For a search of the dependencies.
  uint64_t search;
  Tracked* reached_from;
  Tracked* next_to_search;
};

void ResetTracked();
ShortLock& TrackedLock();

// A new record for the annotation's object, named by its text. Null without room.
Tracked* CreateTracked(const Recording& recording, ledger::Kind kind, const Annotation& call);

// It can still be found, as destroyed, until many others have followed it.
void Bury(const Recording& recording, Tracked& record, const Caller& caller);

// Null if it is unknown. It may be destroyed.
Tracked* FindTracked(ledger::Kind kind, const void* handle);

// Null, which is reported, if it is unknown or destroyed.
Tracked* FindLiving(const Recording& recording, ledger::Kind kind, const void* handle,
                    const Caller& caller);

uint32_t NewGeneration();

// Notes the time, the thread and the stack.
void Mark(const Recording& recording, Tracked& record, ledger::MomentIndex moment,
          const Caller& caller);

void AddDependency(ledger::DependencyType type, Tracked& from, Tracked& to);
void RemoveDependency(ledger::Dependency& dependency);

// The first dependency of this type that leaves or enters the record and that `matches`, or null.
template <typename Predicate>
ledger::Dependency* FindDependencyFrom(const Tracked& record, ledger::DependencyType type,
                                       Predicate matches) {
  for (auto* dependency = At<ledger::Dependency>(record.first_out); dependency != nullptr;
       dependency = At<ledger::Dependency>(dependency->next_out)) {
    if (dependency->type == type && matches(*At<Tracked>(dependency->to))) return dependency;
  }
  return nullptr;
}

template <typename Predicate>
ledger::Dependency* FindDependencyTo(const Tracked& record, ledger::DependencyType type,
                                     Predicate matches) {
  for (auto* dependency = At<ledger::Dependency>(record.first_in); dependency != nullptr;
       dependency = At<ledger::Dependency>(dependency->next_in)) {
    if (dependency->type == type && matches(*At<Tracked>(dependency->from))) return dependency;
  }
  return nullptr;
}

inline bool Any(const Tracked& /*record*/) { return true; }

// The records that an incident is about, with those that complete their timelines.
class Timelines {
 public:
  static constexpr size_t kMaxSubjects = 16;

  explicit Timelines(std::span<const Tracked* const> subjects);
  explicit Timelines(const Tracked& subject, const Tracked* second = nullptr);

  // Valid while this lives.
  IncidentReport AddedTo(IncidentReport report) const;

 private:
  static constexpr size_t kMaxRecords = 32;

  void Add(const Tracked* record);
  void AddRelatives();

  const ledger::Tracked* records_[kMaxRecords] = {};
  size_t size_ = 0;
  size_t subject_count_ = 0;
};

ledger::Incident* Blame(const Recording& recording, const IncidentReport& report,
                        const Timelines& timelines, const Caller& caller);

// Reports `wrong-thread` unless this thread is a place for the executor's code.
void ExpectAtHome(const Recording& recording, const Tracked& record, const ledger::Object& executor,
                  const char* what, const Caller& caller);

// The thread goes into a task or an invocation. `record` may be null.
void BeginVisit(const Recording& recording, const Tracked* record, const Annotation& call);

// Returns the record, unless it is unknown, or has been reused or recycled meanwhile.
Tracked* EndVisit(const Recording& recording, const Annotation& call, const char* complaint);

// The thread is exiting. This takes the lock itself.
void AbandonVisits(const Recording& recording, const Caller& caller);

// Some thread that is inside the record, or null.
const ledger::ThreadName* FindVisitor(const Tracked& record);

}  // namespace waitgraph::shim
