#include "interpose/annotations/claims.h"

#include "interpose/annotations/tasks.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/recycled.h"
#include "interpose/recorder/waits.h"

namespace waitgraph::shim {
namespace {

constexpr size_t kMaxClaims = size_t{1} << 18;

struct {
  ShortLock lock;
  Pool<Claim, kMaxClaims> records;
  Index<Claim, 16> index;
} claims;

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
}

ShortLock& ClaimsLock() { return claims.lock; }

uint64_t NewToken() { return ++last_token; }

Claim* NewClaim(uint64_t key) {
  if (!claims.index.Prepare()) return nullptr;
  Claim* claim = claims.records.Take([](Claim& added) { Publish(LedgerRoot().claims, added); });
  if (claim == nullptr) return nullptr;
  // A reader may be on its way through the list, so `next` stays as it is.
  __builtin_memset(At<void>(AsWord(&claim->token)), 0, sizeof(Claim) - sizeof(claim->next));
  claims.index.Add(*claim, Mix(0, key));
  return claim;
}

// Mix is one to one, so equal hashes are equal keys.
Claim* FindClaim(uint64_t key) {
  return claims.index.Find(Mix(0, key), [](const Claim& /*claim*/) { return true; });
}

void DeleteClaim(Claim& claim) {
  SetRole(claim, ledger::Role::kNone);
  LeaveActor(claim);
  claims.index.Remove(claim);
  claims.records.Give(claim);
}

void Stake(Claim& claim, ledger::Role role, const Caller& caller) {
  Store(claim.token, 0);
  OrderStores();
  LeaveActor(claim);
  const Task* task = CurrentTask();
  claim.task = task != nullptr ? task->self : ledger::Object{};
  claim.thread = task != nullptr ? 0 : OwnSlot().thread.serial;
  claim.entry = &OwnClaims();
  claim.next_of_actor = OwnClaims();
  if (claim.next_of_actor != nullptr) claim.next_of_actor->entry = &claim.next_of_actor;
  OwnClaims() = &claim;
  claim.site = SaveLiveSite(caller);
  claim.since_us = NowUs();
  claim.expiry_us = claim.limit_ms != 0 ? claim.since_us + uint64_t{claim.limit_ms} * 1000 : 0;
  SetRole(claim, role);
}

void SetRole(Claim& claim, ledger::Role role) {
  Store(claim.token, 0);
  Store(claim.role, role);
  Store(claim.token, NewToken());
}

Claim*& OwnClaims() {
  Task* task = CurrentTask();
  return task != nullptr ? task->claims : thread_state.slot->claims;
}

void OrphanClaims(Claim*& list) {
  while (list != nullptr) {
    SetRole(*list, ledger::Role::kNone);
    LeaveActor(*list);
  }
}

}  // namespace waitgraph::shim
