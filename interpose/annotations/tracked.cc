#include "interpose/annotations/tracked.h"

#include <algorithm>
#include <utility>

#include "interpose/annotations/executors.h"
#include "interpose/core/depot.h"
#include "interpose/core/slots.h"
#include "interpose/core/stamp.h"
#include "interpose/core/waits.h"
#include "interpose/platform/sys.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {
namespace {

using ledger::DependencyType;
using ledger::Kind;
using ledger::Phase;
using ledger::Pointer;

constexpr size_t kMaxTracked = size_t{1} << 16;
constexpr size_t kMaxDependencies = size_t{1} << 18;
constexpr size_t kGraves = 1024;

struct Dependency : ledger::Dependency {
  Dependency* chain;
  Pointer* out_entry;  // What points to it in each list.
  Pointer* in_entry;
};

using TrackedIndex = Index<Tracked, 14>;

constinit struct {
  ShortLock lock;
  Pool<Tracked, kMaxTracked> records;
  Pool<Dependency, kMaxDependencies> dependencies;
  TrackedIndex objects;
  TrackedIndex steps;
  Tracked* graves[kGraves];
  size_t burials;
  uint32_t last_generation;
} table{};

TrackedIndex& IndexOf(Kind kind) { return kind == Kind::kStep ? table.steps : table.objects; }

void Recycle(Tracked& record) {
  while (record.first_out != 0) RemoveDependency(*At<Dependency>(record.first_out));
  while (record.first_in != 0) RemoveDependency(*At<Dependency>(record.first_in));
  IndexOf(record.self.kind).Remove(record);
  record.self = {};
  table.records.Give(record);
}

}  // namespace

void ResetTracked() {
  const uint32_t last_generation = table.last_generation;  // Tickets survive fork.
  table.objects.Reset();
  table.steps.Reset();
  if (table.records.was_used()) table = {};
  table.lock = {};
  table.last_generation = last_generation;
}

ShortLock& TrackedLock() { return table.lock; }

uint32_t NewGeneration() {
  return ++table.last_generation != 0 ? table.last_generation : ++table.last_generation;
}

Tracked* CreateTracked(const Recording& recording, Kind kind, const Annotation& call) {
  CheckName(recording, call.text, call.caller);
  if (Tracked* former = FindTracked(kind, call.object)) {
    if (former->phase != Phase::kDestroyed) {
      Misuse(recording, "an object or a step was created twice", call.caller);
      Bury(recording, *former, call.caller);
    }
    IndexOf(kind).Remove(*former);
  }
  if (!IndexOf(kind).Prepare()) return nullptr;
  Tracked* record =
      table.records.Take([](Tracked& added) { Publish(LedgerRoot().tracked, added); });
  if (record == nullptr) return nullptr;
  // A reader may be on its way through the list, so `next` stays as it is.
  __builtin_memset(At<void>(AsWord(&record->self)), 0, sizeof(Tracked) - sizeof(record->next));
  record->handle = AsWord(call.object);
  record->generation = NewGeneration();
  record->code = call.caller.pc;
  CopyName(record->name.text, call.text);
  Mark(recording, *record, ledger::kCreation, call.caller);
  OrderStores();
  record->self = ObjectAt(record, kind, 0, record->generation);
  IndexOf(kind).Add(*record, AsWord(call.object));
  return record;
}

void Bury(const Recording& recording, Tracked& record, const Caller& caller) {
  if (!HasHappened(record, ledger::kDestruction))
    Mark(recording, record, ledger::kDestruction, caller);
  record.phase = Phase::kDestroyed;
  while (ledger::Dependency* loan = FindDependencyFrom(record, DependencyType::kBorrows, Any))
    RemoveDependency(*loan);
  if (Tracked* oldest = std::exchange(table.graves[table.burials++ % kGraves], &record)) {
    Recycle(*oldest);
  }
}

Tracked* FindTracked(Kind kind, const void* handle) { return IndexOf(kind).Find(AsWord(handle)); }

Tracked* FindLiving(const Recording& recording, Kind kind, const void* handle,
                    const Caller& caller) {
  Tracked* record = FindTracked(kind, handle);
  if (record != nullptr && record->phase != Phase::kDestroyed) return record;
  MisuseUnlessBlind(recording,
                    kind == Kind::kStep ? "a step was used before its creation or after its end"
                                        : "an object was used before its creation or after its end",
                    caller);
  return nullptr;
}

void Mark(const Recording& recording, Tracked& record, ledger::MomentIndex moment,
          const Caller& caller) {
  record.moments[moment] = {.time_us = NowUs(),
                            .site = SaveLiveSite(recording, caller),
                            .thread = OwnSlot(recording).thread};
}

void AddDependency(DependencyType type, Tracked& from, Tracked& to) {
  Dependency* dependency = table.dependencies.Take([](Dependency& /*added*/) {});
  if (dependency == nullptr) return;
  *dependency = {{AsWord(&from), AsWord(&to), from.first_out, to.first_in, type, 0},
                 nullptr,
                 &from.first_out,
                 &to.first_in};
  if (dependency->next_out != 0)
    At<Dependency>(dependency->next_out)->out_entry = &dependency->next_out;
  if (dependency->next_in != 0)
    At<Dependency>(dependency->next_in)->in_entry = &dependency->next_in;
  Store(from.first_out, AsWord(dependency));
  Store(to.first_in, AsWord(dependency));
}

void RemoveDependency(ledger::Dependency& dependency) {
  auto& own = static_cast<Dependency&>(dependency);
  Store(*own.out_entry, own.next_out);
  Store(*own.in_entry, own.next_in);
  if (own.next_out != 0) At<Dependency>(own.next_out)->out_entry = own.out_entry;
  if (own.next_in != 0) At<Dependency>(own.next_in)->in_entry = own.in_entry;
  table.dependencies.Give(own);
}

Timelines::Timelines(std::span<const Tracked* const> subjects) {
  for (const Tracked* subject : subjects) Add(subject);
  AddRelatives();
}

Timelines::Timelines(const Tracked& subject, const Tracked* second) {
  Add(&subject);
  Add(second);
  AddRelatives();
}

void Timelines::Add(const Tracked* record) {
  if (record == nullptr || size_ == kMaxRecords) return;
  if (std::find(records_, records_ + size_, record) == records_ + size_) records_[size_++] = record;
}

void Timelines::AddRelatives() {
  subject_count_ = size_;
  for (size_t i = 0; i < subject_count_; ++i) Add(RecordOf<Tracked>(records_[i]->owner));
  for (size_t i = 0, owners_end = size_; i < owners_end; ++i) {
    FindDependencyTo(*static_cast<const Tracked*>(records_[i]), DependencyType::kIsPartOf,
                     [&](const Tracked& step) {
                       Add(&step);
                       return size_ == kMaxRecords;
                     });
  }
}

IncidentReport Timelines::AddedTo(IncidentReport report) const {
  report.tracked = {records_, size_};
  report.subject_count = subject_count_;
  return report;
}

ledger::Incident* Blame(const Recording& recording, const IncidentReport& report,
                        const Timelines& timelines, const Caller& caller) {
  return RecordIncident(recording, timelines.AddedTo(report), caller);
}

void ExpectAtHome(const Recording& recording, const Tracked& record, const ledger::Object& executor,
                  const char* what, const Caller& caller) {
  std::optional<IncidentReport> report = CheckAffinity(recording, executor);
  if (!report) return;
  report->text = what;
  Blame(recording, *report, Timelines(record), caller);
}

void BeginVisit(const Recording& recording, const Tracked* record, const Annotation& call) {
  ledger::Slot& slot = OwnSlot(recording);
  if (slot.visit_depth < ledger::kMaxVisits) {
    // A thread that runs a task in the middle of a declared wait is out of that wait meanwhile.
    const WaitLevel level = IsInsideScope(recording)
                                ? PushWait(recording, {.object = {}, .is_scope = true}, call.caller)
                                : kNoWait;
    slot.visits[slot.visit_depth] = {record != nullptr ? record->self : ledger::Object{},
                                     AsWord(call.object), call.caller.pc,
                                     record != nullptr ? record->generation : 0, level};
  }
  Store(slot.visit_depth, slot.visit_depth + 1);
}

Tracked* EndVisit(const Recording& recording, const Annotation& call, const char* complaint) {
  ledger::Slot& slot = OwnSlot(recording);
  if (slot.visit_depth > ledger::kMaxVisits) {
    Store(slot.visit_depth, slot.visit_depth - 1);
    const bool is_step = call.operation == WAITGRAPH_OP_STEP_END;
    Tracked* record = FindTracked(is_step ? Kind::kStep : Kind::kTrackedObject, call.object);
    return record != nullptr && record->finished < record->started ? record : nullptr;
  }
  // Coroutines on one thread may end their visits in any order.
  for (size_t i = slot.visit_depth; i-- > 0;) {
    const ledger::Visit visit = slot.visits[i];
    if (visit.handle != AsWord(call.object)) continue;
    std::copy(slot.visits + i + 1, slot.visits + slot.visit_depth, slot.visits + i);
    Store(slot.visit_depth, slot.visit_depth - 1);
    PopWait(recording, visit.wait_level, false);
    Tracked* record = RecordOf<Tracked>(visit.subject);
    return record != nullptr && record->generation == visit.generation ? record : nullptr;
  }
  MisuseUnlessBlind(recording, complaint, call.caller);
  return nullptr;
}

void AbandonVisits(const Recording& recording, const Caller& caller) {
  ledger::Slot& slot = OwnSlot(recording);
  if (slot.visit_depth == 0) return;
  // The thread's own frames are gone, so the place to show is where the innermost scope began.
  const Locked locked(recording, TrackedLock());
  const Tracked* record =
      locked ? RecordOf<Tracked>(
                   slot.visits[std::min(slot.visit_depth, ledger::kMaxVisits) - 1].subject)
             : nullptr;
  RecordIncident(recording,
                 {.type = IncidentKind::kMisuse,
                  .text = "a thread ended inside a task or a step",
                  .moment = record != nullptr ? &record->moments[ledger::kLastStarted] : nullptr},
                 caller);
  Store(slot.visit_depth, 0);
}

const ledger::ThreadName* FindVisitor(const Tracked& record) {
  const ThreadSlot* visitor = FindSlotIf([&](const ThreadSlot& slot) {
    const size_t depth = std::min<size_t>(Load(slot.shared.visit_depth), ledger::kMaxVisits);
    return std::any_of(slot.shared.visits, slot.shared.visits + depth,
                       [&](const auto& visit) { return IsSameObject(visit.subject, record.self); });
  });
  return visitor != nullptr ? &visitor->shared.thread : nullptr;
}

}  // namespace waitgraph::shim
