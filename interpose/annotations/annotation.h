// The other end of include/waitgraph/annotations.h.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"
#include "waitgraph/annotations.h"

namespace waitgraph::shim {

struct Annotation {
  int operation;
  const void* object;
  const void* other;
  const char* text;
  int64_t number;
  int flags;
  Caller caller;
};

// How a lock is taken or waited for.
inline int ModeOf(const Annotation& call) {
  return call.flags & (ledger::kShared | ledger::kGivesUp);
}

// Incidents of the thread's that may still change.
struct OpenIncidents {
  ledger::Incident* declared_call;
  ledger::Incident* destroyed_owner;  // It has destroyed the object that it works for.
};

OpenIncidents& OpenIncidentsOf(const Recording& recording);

// One for each family. An operation that they do not know is from a newer header.
void AnnotateExecutor(const Recording& recording, const Annotation& call);
void AnnotateLock(const Recording& recording, const Annotation& call);
int64_t AnnotateObject(const Recording& recording, const Annotation& call);
void AnnotateStep(const Recording& recording, const Annotation& call);
void AnnotateTask(const Recording& recording, const Annotation& call);
int64_t AnnotateClaim(const Recording& recording, const Annotation& call);

// The wait for a home-made lock and its release, before which a hook may hold the thread up.
// Returns false for any other operation.
bool AnnotateLockUse(const Annotation& call);

inline constexpr size_t kHugeName = 1024;

// `text` is a literal of up to 63 bytes.
void Misuse(const Recording& recording, const char* text, const Caller& caller);

// The same for a complaint that rests on a record being absent. It is left out if the record may
// have found no room, or may be in the ledger of the process that this one was forked from.
void MisuseUnlessBlind(const Recording& recording, const char* text, const Caller& caller);

// Reports a name that is null or huge. Either is safe to copy.
void CheckName(const Recording& recording, const char* name, const Caller& caller);

// The thread's innermost wait. Null unless that is a scope, and has a record.
const ledger::Wait* InnermostScope(const Recording& recording);

// Whether the instruction at `pc` runs again, no deeper in the stack than `sp`, so that the frame
// which ran it has gone. The bound keeps the stacks of two fibers from being compared.
inline bool IsRunAgain(const Caller& caller, uint64_t pc, uint64_t sp) {
  constexpr uint64_t kSameStack = 4096;
  return caller.pc == pc && caller.sp - sp < kSameStack;
}

// Ends the thread's innermost wait, which must be a scope for a `kind`.
void EndWaitScope(const Recording& recording, ledger::Kind kind, const char* complaint,
                  const Caller& caller);

}  // namespace waitgraph::shim
