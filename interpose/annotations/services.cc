// Claims on tasks, async locks, named locks and requests, and the history between services.
#include <algorithm>

#include "interpose/annotations/claims.h"
#include "interpose/annotations/tasks.h"
#include "interpose/recorder/holds.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/labels.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

namespace waitgraph::shim {
namespace {

using ledger::Incident;
using ledger::Kind;
using ledger::NamedObject;
using ledger::Role;

// Only an actor's newest claims are looked at, so that holding thousands costs no more.
constexpr size_t kMaxClaimsSeen = 32;
constexpr size_t kMaxClaimedLocks = 8;

// FNV-1a. It is the same in every process, and never 0.
uint64_t HashName(const char* name, size_t size = kHugeName) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; name != nullptr && i < size && name[i] != '\0'; ++i) {
    hash = (hash ^ static_cast<unsigned char>(name[i])) * 0x100000001b3;
  }
  return hash != 0 ? hash : 1;
}

template <typename Visit>
void ForEachOwn(Role role, Visit visit) {
  size_t seen = 0;
  for (Claim* claim = OwnClaims(); claim != nullptr && seen++ < kMaxClaimsSeen;
       claim = claim->next_of_actor) {
    if (claim->role == role && claim->subject.kind != Kind::kSessionReply) visit(*claim);
  }
}

const Claim* ServedRequest() {
  const Claim* newest = nullptr;
  ForEachOwn(Role::kServes,
             [&](const Claim& claim) { newest = newest != nullptr ? newest : &claim; });
  return newest;
}

NamedObject PartyOf(const Claim& claim) {
  NamedObject party{claim.subject, claim.site, 0, ledger::kNoLayer, 0, claim.name, claim.detail};
  if (claim.subject.kind == Kind::kNamedLock) party.object.address = claim.class_hash;
  const ledger::Label* label =
      claim.subject.kind == Kind::kAsyncLock ? FindLabel(claim.subject.address) : nullptr;
  if (label != nullptr) party.name = label->name;
  return party;
}

class ClaimedLocks {
 public:
  ClaimedLocks() {
    ForEachOwn(Role::kHolds, [&](const Claim& claim) {
      if (size_ < kMaxClaimedLocks) parties_[size_++] = PartyOf(claim);
    });
  }

  std::span<const NamedObject> parties() const { return {parties_, size_}; }

 private:
  NamedObject parties_[kMaxClaimedLocks];
  size_t size_ = 0;
};

void AddTrace(Incident* incident, const ledger::Trace& trace) {
  if (incident == nullptr) return;
  if (incident->traces == 0) {
    incident->traces = AsWord(Allocate(ledger::kTraces * sizeof(trace), Purpose::kHistory));
  }
  if (incident->traces == 0) return;
  At<ledger::Trace>(incident->traces)[incident->trace_count % ledger::kTraces] = trace;
  Add(incident->trace_count, 1);
}

// The lock is the incident's only held one.
Incident* RecordAbout(const Claim& lock, IncidentReport report, const Caller& caller) {
  const NamedObject party = PartyOf(lock);
  report.first_hold = SIZE_MAX;
  report.claimed = {&party, 1};
  return RecordIncident(report, caller);
}

void RecordOverrun(const Claim& lock, const IncidentReport& report, uint64_t actual_ms,
                   uint64_t limit_ms, const Caller& caller) {
  Incident* incident = RecordAbout(lock, report, caller);
  if (incident == nullptr || incident->limit_ms != 0) return;
  incident->actual_ms = actual_ms;
  incident->limit_ms = limit_ms;
}

// A lock that has lapsed is held no more, so one lapse is one report.
void CheckLease(Claim& lock, const char* use, const Caller& caller) {
  const uint64_t now = NowUs();
  if (lock.role != Role::kHolds || lock.expiry_us == 0 || now <= lock.expiry_us) return;
  RecordOverrun(lock, {.type = IncidentKind::kPastLease, .text = use},
                lock.limit_ms + (now - lock.expiry_us + 999) / 1000, lock.limit_ms, caller);
  SetRole(lock, Role::kNone);
}

void Classify(Claim& lock, const Annotation& call) {
  if (const auto* lock_class = static_cast<const char*>(call.other)) {
    CopyName(lock.detail, lock_class);
    lock.class_hash = HashName(lock_class);
    return;
  }
  size_t size = kHugeName;
  for (size_t i = 0; call.text != nullptr && i < kHugeName && call.text[i] != '\0'; ++i) {
    if (call.text[i] == ':') size = i;
  }
  lock.detail = lock.name;
  if (size < ledger::kLabelSize) lock.detail.text[size] = '\0';
  lock.class_hash = HashName(call.text, size);
}

void NoteAcquire(Claim& lock, const Caller& caller) {
  if (const Claim* request = ServedRequest()) {
    lock.request = request->subject.address;
    lock.request_since_us = request->since_us;
    lock.request_limit_ms = request->limit_ms;
  }
  const ClaimedLocks held;
  if ((lock.subject.mode & ledger::kGivesUp) != 0 || (held.parties().empty() && lock.request == 0))
    return;
  const NamedObject target = PartyOf(lock);
  Incident* incident = RecordIncident({.type = IncidentKind::kNamedAcquire,
                                       .first_hold = SIZE_MAX,
                                       .claimed = held.parties(),
                                       .named_target = &target},
                                      caller);
  if (lock.request != 0) AddTrace(incident, {.served = lock.request});
  size_t pairs = 0;
  ForEachOwn(Role::kHolds, [&](const Claim& outer) {
    const auto [low, high] = std::minmax(outer.subject.address, lock.subject.address);
    if (outer.class_hash != lock.class_hash || low == high || pairs++ >= kMaxClaimedLocks) return;
    const uint64_t order = low == outer.subject.address ? 0 : 1;
    AddTrace(incident, {.pair = (Mix(Mix(0, low), high) & ~uint64_t{1}) | order});
  });
}

void NoteRelease(Claim& lock, const Caller& caller) {
  CheckLease(lock, "released", caller);
  const uint64_t elapsed_ms = lock.request != 0 ? (NowUs() - lock.request_since_us) / 1000 : 0;
  if (lock.request_limit_ms != 0 && elapsed_ms > lock.request_limit_ms) {
    RecordOverrun(lock, {.type = IncidentKind::kPastDeadline}, elapsed_ms, lock.request_limit_ms,
                  caller);
  } else if (elapsed_ms > 0) {
    AddTrace(RecordAbout(lock, {.type = IncidentKind::kNamedRelease}, caller),
             {.served = lock.request, .ms = elapsed_ms});
  }
}

void NoteCall(const Claim& call, const Caller& caller) {
  const NamedObject service{
      .object = {.address = HashName(call.detail.text), .kind = Kind::kRemoteCall},
      .layer = ledger::kNoLayer,
      .name = call.detail};
  ForEachOwn(Role::kHolds, [&](Claim& lock) {
    CheckLease(lock, "still relied on", caller);
    if (lock.role != Role::kHolds || lock.limit_ms == 0 || call.limit_ms <= lock.limit_ms) return;
    RecordOverrun(lock, {.type = IncidentKind::kCallOutlastsLease, .named_target = &service},
                  call.limit_ms, lock.limit_ms, caller);
  });
  const ClaimedLocks held;
  const Claim* request = ServedRequest();
  AddTrace(
      RecordIncident(
          {.type = IncidentKind::kRemoteCall, .claimed = held.parties(), .named_target = &service},
          caller),
      {.served = request != nullptr ? request->subject.address : 0,
       .called = call.subject.address,
       .ms = call.limit_ms});
}

// Its kind is kNone for a task that has ended, which nobody need wait for.
ledger::Object SubjectOf(const Annotation& call) {
  const int mode = call.flags & (ledger::kShared | ledger::kGivesUp);
  if (call.operation == WAITGRAPH_OP_AWAIT_TASK) {
    const Task* task = FindTask(call.object);
    return task != nullptr ? ObjectAt(task, Kind::kTask, mode, task->self.generation)
                           : ledger::Object{};
  }
  if (call.operation <= WAITGRAPH_OP_HOLD_ASYNC_LOCK)
    return ObjectAt(call.object, Kind::kAsyncLock, mode);
  CheckName(call.text, call.caller);
  if (call.text == nullptr || *call.text == '\0') return {};  // It would match every other such.
  const bool is_lock = call.operation <= WAITGRAPH_OP_HOLD_NAMED_LOCK;
  return ObjectAt(At<void>(HashName(call.text)), is_lock ? Kind::kNamedLock : Kind::kRemoteCall,
                  mode);
}

Role RoleOf(int operation) {
  if (operation == WAITGRAPH_OP_SERVE_REQUEST) return Role::kServes;
  const bool holds =
      operation == WAITGRAPH_OP_HOLD_ASYNC_LOCK || operation == WAITGRAPH_OP_HOLD_NAMED_LOCK;
  return holds ? Role::kHolds : Role::kWaits;
}

uint32_t DurationOf(int64_t ms) {
  return static_cast<uint32_t>(std::clamp<int64_t>(ms, 0, INT32_MAX));
}

// Connections have the even keys.
uint64_t KeyOf(int64_t handle) { return AsWord(handle) << 1 | 1; }

int64_t BeginClaim(const Annotation& call) {
  const ledger::Object subject = SubjectOf(call);
  const auto handle = static_cast<int64_t>(NewToken());
  Claim* claim = subject.kind != Kind::kNone ? NewClaim(KeyOf(handle)) : nullptr;
  if (claim == nullptr) return 0;
  claim->subject = subject;
  claim->limit_ms = DurationOf(call.number);
  if (IsGlobal(subject.kind)) CopyName(claim->name, call.text);
  const Role role = RoleOf(call.operation);
  if (role == Role::kHolds) {
    ForEachOwn(Role::kWaits, [&](Claim& wait) {
      if (IsSameObject(wait.subject, subject)) SetRole(wait, Role::kNone);
    });
  }
  if (call.operation == WAITGRAPH_OP_HOLD_NAMED_LOCK) {
    Classify(*claim, call);
    NoteAcquire(*claim, call.caller);
  } else if (call.operation == WAITGRAPH_OP_CALL_SERVICE) {
    CheckName(static_cast<const char*>(call.other), call.caller);
    CopyName(claim->detail, static_cast<const char*>(call.other));
    NoteCall(*claim, call.caller);
  }
  Stake(*claim, role, call.caller);
  return handle;
}

void ChangeClaim(const Annotation& call) {
  if (call.number == 0) return;
  Claim* claim = FindClaim(KeyOf(call.number));
  if (claim == nullptr) return MisuseUnlessBlind("a claim was used after its end", call.caller);
  const bool is_named_hold = claim->class_hash != 0;
  if (call.operation == WAITGRAPH_OP_CLAIM_END) {
    if (is_named_hold) NoteRelease(*claim, call.caller);
    return DeleteClaim(*claim);
  }
  if (!is_named_hold) return Misuse("a claim was renewed that is not a named lock's", call.caller);
  CheckLease(*claim, "renewed", call.caller);
  claim->limit_ms = DurationOf(call.flags);
  Store(claim->expiry_us, claim->limit_ms != 0 ? NowUs() + uint64_t{claim->limit_ms} * 1000 : 0);
}

}  // namespace

int64_t AnnotateClaim(const Annotation& call) {
  const Locked locked(ClaimsLock());
  if (!locked || call.operation > WAITGRAPH_OP_SERVE_REQUEST) return 0;
  if (call.operation > WAITGRAPH_OP_CLAIM_RENEW) return BeginClaim(call);
  ChangeClaim(call);
  return 0;
}

}  // namespace waitgraph::shim
