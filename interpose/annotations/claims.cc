#include "interpose/annotations/claims.h"

#include "interpose/annotations/sole_holders.h"
#include "interpose/annotations/tasks.h"
#include "interpose/core/depot.h"
#include "interpose/core/feature_state.h"
#include "interpose/core/recycled.h"
#include "interpose/core/stamp.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

constexpr size_t kMaxClaims = size_t{1} << 18;

constinit struct {
  ShortLock lock;
  Pool<Claim, kMaxClaims> records;
  Index<Claim, 16> index;
} claims{};

// It is in the slot since its first claim points back to it, and may outlive the thread.
struct ClaimList {
  Claim* first;
};

PerSlot<ClaimList> thread_claims;

uint64_t last_token;  // It survives fork, as handles do.

void LeaveActor(Claim& claim) {
  if (claim.entry == nullptr) return;
  *claim.entry = claim.next_of_actor;
  if (claim.next_of_actor != nullptr) claim.next_of_actor->entry = claim.entry;
  claim.entry = nullptr;
  claim.thread = 0;
  claim.task = {};
}

}  // namespace

void ResetClaims() {
  claims.index.Reset();
  claims = {};
  thread_claims.Reserve();
}

ShortLock& ClaimsLock() { return claims.lock; }

uint64_t NewToken() { return ++last_token; }

Claim* NewClaim(uint64_t key) {
  if (!claims.index.Prepare()) return nullptr;
  Claim* claim = claims.records.Take([](Claim& added) { Publish(LedgerRoot().claims, added); });
  if (claim == nullptr) return nullptr;
  // A reader may be on its way through the list, so `next` stays as it is.
  __builtin_memset(At<void>(AsWord(&claim->token)), 0, sizeof(Claim) - sizeof(claim->next));
  claims.index.Add(*claim, key);
  return claim;
}

Claim* FindClaim(uint64_t key) { return claims.index.Find(key); }

void DeleteClaim(Claim& claim) {
  SetRole(claim, ledger::Role::kNone);
  LeaveActor(claim);
  claims.index.Remove(claim);
  claims.records.Give(claim);
}

void Stake(const Recording& recording, Claim& claim, ledger::Role role, const Caller& caller) {
  Store(claim.token, 0);
  OrderStores();
  LeaveActor(claim);
  const Task* task = CurrentTask(recording);
  claim.task = task != nullptr ? task->self : ledger::Object{};
  claim.thread = task != nullptr ? 0 : OwnSlot(recording).thread.serial;
  claim.entry = &OwnClaims(recording);
  claim.next_of_actor = OwnClaims(recording);
  if (claim.next_of_actor != nullptr) claim.next_of_actor->entry = &claim.next_of_actor;
  OwnClaims(recording) = &claim;
  claim.site = SaveLiveSite(recording, caller);
  claim.staked_by = OwnSlot(recording).thread.serial;
  claim.since_us = NowUs();
  claim.expiry_us = claim.limit_ms != 0 ? claim.since_us + uint64_t{claim.limit_ms} * 1000 : 0;
  SetRole(claim, role);
}

void SetRole(Claim& claim, ledger::Role role) {
  if (claim.role == ledger::Role::kHolds && claim.subject.kind == ledger::Kind::kAsyncLock)
    DismissHolder(claim.subject.address);
  Store(claim.token, 0);
  const bool is_doubtful = claim.task.kind == ledger::Kind::kTask && !CanTellRunningTask();
  Store(claim.role, is_doubtful ? ledger::Role::kNone : role);
  Store(claim.token, NewToken());
}

Claim*& OwnClaims(const Recording& recording) {
  Task* task = CurrentTask(recording);
  return task != nullptr ? task->claims : ThreadClaims(recording);
}

Claim*& ThreadClaims(const Recording& recording) {
  return thread_claims.Of(recording.slot()).first;
}

void WithdrawClaimsOfTasks() {
  for (auto* claim = At<Claim>(LedgerRoot().claims); claim != nullptr;
       claim = At<Claim>(claim->next)) {
    if (claim->task.kind == ledger::Kind::kTask) SetRole(*claim, ledger::Role::kNone);
  }
}

void WithdrawHolds(const ledger::Object& lock) {
  for (auto* claim = At<Claim>(LedgerRoot().claims); claim != nullptr;
       claim = At<Claim>(claim->next)) {
    if (claim->role == ledger::Role::kHolds && IsSameObject(claim->subject, lock))
      SetRole(*claim, ledger::Role::kNone);
  }
}

void OrphanClaims(Claim*& list) {
  while (list != nullptr) {
    SetRole(*list, ledger::Role::kNone);
    LeaveActor(*list);
  }
}

}  // namespace waitgraph::shim
