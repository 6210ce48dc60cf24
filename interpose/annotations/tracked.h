// The records of tracked objects and teardown steps, and the links between them. All but the first
// two need an open Recording and the lock.
#pragma once

#include <span>

#include "interpose/annotations/annotation.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/short_lock.h"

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
  // For a search of the links.
  uint64_t search;
  Tracked* reached_from;
  Tracked* next_to_search;
};

void ResetTracked();
ShortLock& TrackedLock();

// A new record for the annotation's object, named by its text. Null without room.
Tracked* CreateTracked(ledger::Kind kind, const Annotation& call);

// It can still be found, as destroyed, until many others have followed it.
void Bury(Tracked& record, const Caller& caller);

// Null if it is unknown. It may be destroyed.
Tracked* FindTracked(ledger::Kind kind, const void* handle);

// Null, which is reported, if it is unknown or destroyed.
Tracked* FindLiving(ledger::Kind kind, const void* handle, const Caller& caller);

// Null if its record has passed to another.
Tracked* RecordOf(const ledger::Object& reference);

uint32_t NewGeneration();

// Notes the time, the thread and the stack.
void Mark(Tracked& record, ledger::MomentIndex moment, const Caller& caller);

void AddLink(ledger::DependencyType type, Tracked& from, Tracked& to);
void RemoveLink(ledger::Dependency& link);

// The first link of this type that leaves or enters the record and that `matches`, or null.
template <typename Predicate>
ledger::Dependency* FindLinkFrom(const Tracked& record, ledger::DependencyType type,
                                 Predicate matches) {
  for (auto* link = At<ledger::Dependency>(record.first_out); link != nullptr;
       link = At<ledger::Dependency>(link->next_out)) {
    if (link->type == type && matches(*At<Tracked>(link->to))) return link;
  }
  return nullptr;
}

template <typename Predicate>
ledger::Dependency* FindLinkTo(const Tracked& record, ledger::DependencyType type,
                               Predicate matches) {
  for (auto* link = At<ledger::Dependency>(record.first_in); link != nullptr;
       link = At<ledger::Dependency>(link->next_in)) {
    if (link->type == type && matches(*At<Tracked>(link->from))) return link;
  }
  return nullptr;
}

inline bool Any(const Tracked& /*record*/) { return true; }

// The records that an incident is about, with those that complete their timelines.
class Evidence {
 public:
  static constexpr size_t kMaxSubjects = 16;

  explicit Evidence(std::span<const Tracked* const> subjects);
  explicit Evidence(const Tracked& subject, const Tracked* second = nullptr);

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

ledger::Incident* Blame(const IncidentReport& report, const Evidence& evidence,
                        const Caller& caller);

// Reports `wrong-thread` unless this thread is a place for the executor's code.
void ExpectAtHome(const Tracked& record, const ledger::Object& executor, const char* what,
                  const Caller& caller);

// The thread goes into a task or an invocation. `record` may be null.
void BeginVisit(const Tracked* record, const Annotation& call);

// Returns the record, unless it is unknown, or has been reused or recycled meanwhile.
Tracked* EndVisit(const Annotation& call, const char* complaint);

// The thread is exiting. This takes the lock itself.
void AbandonVisits(const Caller& caller);

// Some thread that is inside the record, or null.
const ledger::ThreadName* FindVisitor(const Tracked& record);

}  // namespace waitgraph::shim
