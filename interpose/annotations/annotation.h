// The other end of include/waitgraph/annotations.h. All of this needs an open Recording.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/recorder/site.h"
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

// One for each family. An operation that they do not know is from a newer header.
void AnnotateExecutor(const Annotation& call);
void AnnotateLock(const Annotation& call);
int64_t AnnotateObject(const Annotation& call);
void AnnotateStep(const Annotation& call);
void AnnotateTask(const Annotation& call);
int64_t AnnotateClaim(const Annotation& call);

inline constexpr size_t kHugeName = 1024;

// `text` is a literal of up to 63 bytes.
void Misuse(const char* text, const Caller& caller);

// The same for a complaint that rests on a record being absent. It is left out if the record may
// have found no room, or may be in the ledger of the process that this one was forked from.
void MisuseUnlessBlind(const char* text, const Caller& caller);

// Reports a name that is null or huge. Either is safe to copy.
void CheckName(const char* name, const Caller& caller);

// Ends the thread's innermost wait, which must be a scope for a `kind`.
void EndWaitScope(ledger::Kind kind, const char* complaint, const Caller& caller);

}  // namespace waitgraph::shim
