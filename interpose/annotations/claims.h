// The records of what tasks and threads hold, await and serve. All but the first two need the lock.
#pragma once

#include "interpose/annotations/annotation.h"
#include "interpose/core/short_lock.h"

namespace waitgraph::shim {

// A record, and the parts of it that no reader looks at.
struct Claim : ledger::Claim {
  Claim* chain;
  uint64_t key;  // Its handle, or for a connection the address of that.
  Claim* next_of_actor;
  Claim** entry;  // What points to it in its actor's list. Null if it has no actor.
  uint64_t class_hash;
  uint64_t wait_sp;  // Of the outermost call into libpq.
  // The request that was being served when a lock was taken.
  uint64_t request;
  uint64_t request_since_us;
  uint32_t request_limit_ms;
};

void ResetClaims();
ShortLock& ClaimsLock();

uint64_t NewToken();

// A blank claim that `key` finds. Null without room.
Claim* NewClaim(uint64_t key);
Claim* FindClaim(uint64_t key);
void DeleteClaim(Claim& claim);

// Gives the claim to the running task or else this thread, as of now, and shows it to readers.
void Stake(const Recording& recording, Claim& claim, ledger::Role role, const Caller& caller);
void SetRole(Claim& claim, ledger::Role role);

// The list of the running task or else this thread, newest first.
Claim*& OwnClaims(const Recording& recording);

// That of this thread, whatever task it runs.
Claim*& ThreadClaims(const Recording& recording);

// They stay with their tasks, but show readers nothing.
void WithdrawClaimsOfTasks();
void WithdrawHolds(const ledger::Object& lock);

// Their actor has ended.
void OrphanClaims(Claim*& list);

}  // namespace waitgraph::shim
