// Claims on tasks, async locks, named locks and requests, and the history between services.
#include <algorithm>

#include "interpose/annotations/claims.h"
#include "interpose/annotations/sole_holders.h"
#include "interpose/annotations/tasks.h"
#include "interpose/core/stamp.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/labels.h"
#include "interpose/platform/sys.h"
#include "interpose/platform/text.h"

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
void ForEachOwn(const Recording& recording, Role role, Visit visit) {
  size_t seen = 0;
  for (Claim* claim = OwnClaims(recording); claim != nullptr && seen++ < kMaxClaimsSeen;
       claim = claim->next_of_actor) {
    if (claim->role == role && claim->subject.kind != Kind::kSessionReply) visit(*claim);
  }
}

const Claim* ServedRequest(const Recording& recording) {
  const Claim* newest = nullptr;
  ForEachOwn(recording, Role::kServes,
             [&](const Claim& claim) { newest = newest != nullptr ? newest : &claim; });
  return newest;
}

NamedObject NamedSubjectOf(const Recording& recording, const Claim& claim) {
  const uint32_t site = SiteFor(OwnSlot(recording).thread.serial, claim);
  NamedObject named{claim.subject, site, 0, ledger::kNoLayer, 0, claim.name, claim.detail};
  if (claim.subject.kind == Kind::kNamedLock) named.object.address = claim.class_hash;
  const ledger::Label* label = claim.subject.kind == Kind::kAsyncLock
                                   ? FindLabel(recording, claim.subject.address)
                                   : nullptr;
  if (label != nullptr) named.name = label->name;
  return named;
}

class ClaimedLocks {
 public:
  explicit ClaimedLocks(const Recording& recording) {
    ForEachOwn(recording, Role::kHolds, [&](const Claim& claim) {
      if (size_ < kMaxClaimedLocks) locks_[size_++] = NamedSubjectOf(recording, claim);
    });
  }

  std::span<const NamedObject> locks() const { return {locks_, size_}; }

 private:
  NamedObject locks_[kMaxClaimedLocks];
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
Incident* RecordAbout(const Recording& recording, const Claim& lock, IncidentReport report,
                      const Caller& caller) {
  const NamedObject named = NamedSubjectOf(recording, lock);
  report.first_hold = SIZE_MAX;
  report.claimed = {&named, 1};
  return RecordIncident(recording, report, caller);
}

void RecordOverrun(const Recording& recording, const Claim& lock, const IncidentReport& report,
                   uint64_t actual_ms, uint64_t limit_ms, const Caller& caller) {
  Incident* incident = RecordAbout(recording, lock, report, caller);
  if (incident == nullptr || incident->limit_ms != 0) return;
  incident->actual_ms = actual_ms;
  incident->limit_ms = limit_ms;
}

// A lock that has lapsed is held no more, so one lapse is one report.
void CheckLease(const Recording& recording, Claim& lock, const char* use, const Caller& caller) {
  const uint64_t now = NowUs();
  if (lock.role != Role::kHolds || lock.expiry_us == 0 || now <= lock.expiry_us) return;
  RecordOverrun(recording, lock, {.type = IncidentKind::kPastLease, .text = use},
                lock.limit_ms + (now - lock.expiry_us + 999) / 1000, lock.limit_ms, caller);
  SetRole(lock, Role::kNone);
}

void Classify(Claim& lock, const Annotation& call) {
  if (const auto* lock_class = static_cast<const char*>(call.other)) {
    CopyName(lock.detail.text, lock_class);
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

void NoteAcquire(const Recording& recording, Claim& lock, const Caller& caller) {
  if (const Claim* request = ServedRequest(recording)) {
    lock.request = request->subject.address;
    lock.request_since_us = request->since_us;
    lock.request_limit_ms = request->limit_ms;
  }
  const ClaimedLocks held(recording);
  if ((lock.subject.mode & ledger::kGivesUp) != 0 || (held.locks().empty() && lock.request == 0))
    return;
  const NamedObject target = NamedSubjectOf(recording, lock);
  Incident* incident = RecordIncident(recording,
                                      {.type = IncidentKind::kNamedAcquire,
                                       .first_hold = SIZE_MAX,
                                       .claimed = held.locks(),
                                       .named_target = &target},
                                      caller);
  if (lock.request != 0) AddTrace(incident, {.served = lock.request});
  size_t pairs = 0;
  ForEachOwn(recording, Role::kHolds, [&](const Claim& outer) {
    const auto [low, high] = std::minmax(outer.subject.address, lock.subject.address);
    if (outer.class_hash != lock.class_hash || low == high || pairs++ >= kMaxClaimedLocks) return;
    const uint64_t order = low == outer.subject.address ? 0 : 1;
    AddTrace(incident, {.pair = (Mix(Mix(0, low), high) & ~uint64_t{1}) | order});
  });
}

void NoteRelease(const Recording& recording, Claim& lock, const Caller& caller) {
  CheckLease(recording, lock, "released", caller);
  const uint64_t elapsed_ms = lock.request != 0 ? (NowUs() - lock.request_since_us) / 1000 : 0;
  if (lock.request_limit_ms != 0 && elapsed_ms > lock.request_limit_ms) {
    RecordOverrun(recording, lock, {.type = IncidentKind::kPastDeadline}, elapsed_ms,
                  lock.request_limit_ms, caller);
  } else if (elapsed_ms > 0) {
    AddTrace(RecordAbout(recording, lock, {.type = IncidentKind::kNamedRelease}, caller),
             {.served = lock.request, .ms = elapsed_ms});
  }
}

void NoteCall(const Recording& recording, const Claim& call, const Caller& caller) {
  const NamedObject service{
      .object = {.address = HashName(call.detail.text), .kind = Kind::kRemoteCall},
      .layer = ledger::kNoLayer,
      .name = call.detail};
  ForEachOwn(recording, Role::kHolds, [&](Claim& lock) {
    CheckLease(recording, lock, "still relied on", caller);
    if (lock.role != Role::kHolds || lock.limit_ms == 0 || call.limit_ms <= lock.limit_ms) return;
    RecordOverrun(recording, lock,
                  {.type = IncidentKind::kCallOutlastsLease, .named_target = &service},
                  call.limit_ms, lock.limit_ms, caller);
  });
  const ClaimedLocks held(recording);
  const Claim* request = ServedRequest(recording);
  AddTrace(
      RecordIncident(
          recording,
          {.type = IncidentKind::kRemoteCall, .claimed = held.locks(), .named_target = &service},
          caller),
      {.served = request != nullptr ? request->subject.address : 0,
       .called = call.subject.address,
       .ms = call.limit_ms});
}

// Its kind is kNone for a task that has ended, which nobody need wait for.
ledger::Object SubjectOf(const Recording& recording, const Annotation& call) {
  const int mode = ModeOf(call);
  if (call.operation == WAITGRAPH_OP_AWAIT_TASK) {
    const Task* task = FindTask(call.object);
    if (task != nullptr) CheckAwaitedTask(recording, *task, call.caller);
    return task != nullptr ? ObjectAt(task, Kind::kTask, mode, task->self.generation)
                           : ledger::Object{};
  }
  if (call.operation <= WAITGRAPH_OP_HOLD_ASYNC_LOCK)
    return ObjectAt(call.object, Kind::kAsyncLock, mode);
  CheckName(recording, call.text, call.caller);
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
uint64_t KeyOfHandle(int64_t handle) { return AsWord(handle) << 1 | 1; }

// A named lock is not checked: it has two holders once a lease has run out.
bool IsCredibleHold(const Recording& recording, const ledger::Object& lock, const Caller& caller) {
  if (lock.kind != Kind::kAsyncLock || !CanTellRunningTask()) return true;
  bool is_recursive = false;
  ForEachOwn(recording, Role::kHolds, [&](const Claim& hold) {
    is_recursive = is_recursive || IsSameObject(hold.subject, lock);
  });
  if (is_recursive || AdmitHolder(recording, lock, caller)) return true;
  WithdrawHolds(lock);
  return false;
}

int64_t BeginClaim(const Recording& recording, const Annotation& call) {
  const ledger::Object subject = SubjectOf(recording, call);
  const auto handle = static_cast<int64_t>(NewToken());
  Claim* claim = subject.kind != Kind::kNone ? NewClaim(KeyOfHandle(handle)) : nullptr;
  if (claim == nullptr) return 0;
  claim->subject = subject;
  claim->limit_ms = DurationOf(call.number);
  if (IsGlobal(subject.kind)) CopyName(claim->name.text, call.text);
  Role role = RoleOf(call.operation);
  if (role == Role::kHolds) {
    ForEachOwn(recording, Role::kWaits, [&](Claim& wait) {
      if (IsSameObject(wait.subject, subject)) SetRole(wait, Role::kNone);
    });
    if (!IsCredibleHold(recording, subject, call.caller)) role = Role::kNone;
  }
  if (call.operation == WAITGRAPH_OP_HOLD_NAMED_LOCK) {
    Classify(*claim, call);
    NoteAcquire(recording, *claim, call.caller);
  } else if (call.operation == WAITGRAPH_OP_CALL_SERVICE) {
    CheckName(recording, static_cast<const char*>(call.other), call.caller);
    CopyName(claim->detail.text, static_cast<const char*>(call.other));
    NoteCall(recording, *claim, call.caller);
  }
  Stake(recording, *claim, role, call.caller);
  return handle;
}

void ChangeClaim(const Recording& recording, const Annotation& call) {
  if (call.number == 0) return;
  Claim* claim = FindClaim(KeyOfHandle(call.number));
  if (claim == nullptr)
    return MisuseUnlessBlind(recording, "a claim was used after its end", call.caller);
  const bool is_named_hold = claim->class_hash != 0;
  if (call.operation == WAITGRAPH_OP_CLAIM_END) {
    if (is_named_hold) NoteRelease(recording, *claim, call.caller);
    return DeleteClaim(*claim);
  }
  if (!is_named_hold)
    return Misuse(recording, "a claim was renewed that is not a named lock's", call.caller);
  CheckLease(recording, *claim, "renewed", call.caller);
  claim->limit_ms = DurationOf(call.flags);
  Store(claim->expiry_us, claim->limit_ms != 0 ? NowUs() + uint64_t{claim->limit_ms} * 1000 : 0);
}

}  // namespace

int64_t AnnotateClaim(const Recording& recording, const Annotation& call) {
  const Locked locked(recording, ClaimsLock());
  if (!locked || call.operation > WAITGRAPH_OP_SERVE_REQUEST) return 0;
  if (call.operation > WAITGRAPH_OP_CLAIM_RENEW) return BeginClaim(recording, call);
  ChangeClaim(recording, call);
  return 0;
}

}  // namespace waitgraph::shim
