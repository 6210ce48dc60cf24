#include "interpose/evidence/incidents.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"
#include "interpose/core/holds.h"
#include "interpose/core/record_table.h"
#include "interpose/core/site.h"
#include "interpose/core/threads.h"
#include "interpose/evidence/labels.h"
#include "interpose/evidence/lock_history.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {
namespace {

using ledger::Hold;
using ledger::Incident;
using ledger::NamedObject;

// One place may call ever new executors. Past this many, calls count towards the first.
constexpr uint32_t kMaxVariants = 256;
constexpr size_t kMaxHeld = 16;
// A chain of destructors is deep, and is all that explains a self-join.
constexpr size_t kTeardownSliceSize = size_t{64} << 10;

RecordTable<Incident, 15> incidents;

template <typename Visit>
void ForEachHeld(const Recording& recording, const IncidentReport& report, Visit visit) {
  if (report.first_hold == kNoHolds) return;
  size_t count = 0;
  const std::span<Hold> holds = CurrentHolds(recording);
  for (const Hold& hold : holds.subspan(std::min(report.first_hold, holds.size()))) {
    if (!CountsAsHeld(hold) || hold.lock.address == report.excepted_lock) continue;
    const ledger::Site* other_site =
        report.other_slot != nullptr ? FindTakenLock(*report.other_slot, hold.lock) : nullptr;
    if (report.type == IncidentKind::kJoinUnderLock && other_site == nullptr) continue;
    visit(hold, other_site);
    if (++count == kMaxHeld) return;
  }
}

void CopyTracked(const IncidentReport& report, Incident& incident) {
  if (report.tracked.empty()) return;
  auto* copies = static_cast<ledger::Tracked*>(
      Allocate(report.tracked.size() * sizeof(ledger::Tracked), Purpose::kHistory));
  if (copies == nullptr) return;
  for (const ledger::Tracked* record : report.tracked) copies[incident.copy_count++] = *record;
  incident.copies = AsWord(copies);
  incident.subject_count = static_cast<uint32_t>(report.subject_count);
}

Incident* NewIncident(const Recording& recording, const IncidentReport& report,
                      const ledger::Site& site, uint64_t key) {
  size_t held_count = report.claimed.size();
  ForEachHeld(recording, report, [&](const Hold&, const ledger::Site*) { ++held_count; });
  auto* incident = NewRecord<Incident>(Purpose::kHistory, held_count * sizeof(NamedObject));
  if (incident == nullptr) return nullptr;
  const bool is_at_teardown = report.type == IncidentKind::kSelfJoin || !report.tracked.empty();
  incident->type = report.type;
  if (report.moment != nullptr) {
    incident->site = report.moment->site;
    incident->thread = report.moment->thread;
  } else {
    incident->site =
        SaveSite(recording, key, site, is_at_teardown ? kTeardownSliceSize : kLiveSliceSize);
    incident->thread = RefreshOwnName(recording);
  }
  CopyTracked(report, *incident);
  if (report.other != nullptr) incident->other = *report.other;
  incident->origin = WithName(recording, report.origin);
  incident->target =
      report.named_target != nullptr ? *report.named_target : WithName(recording, report.target);
  CopyName(incident->text.text, report.text);
  auto* held = reinterpret_cast<NamedObject*>(incident + 1);
  for (const NamedObject& claimed : report.claimed) held[incident->held_count++] = claimed;
  ForEachHeld(recording, report, [&](const Hold& hold, const ledger::Site* other_site) {
    if (incident->held_count == held_count) return;
    NamedObject& named = held[incident->held_count++];
    named = WithName(recording, hold.lock);
    named.site = SaveFinishedSite(recording, hold.site);
    if (other_site != nullptr) named.other_site = SaveFinishedSite(recording, *other_site);
  });
  Publish(LedgerRoot().incidents, *incident);
  return incident;
}

uint64_t MixObject(uint64_t hash, const ledger::Object& object) {
  return Mix(Mix(hash, object.address), object.generation);
}

}  // namespace

void ResetIncidents() { incidents.Reset(); }

NamedObject WithName(const Recording& recording, const ledger::Object& object) {
  NamedObject named{};
  named.object = object;
  named.layer = ledger::kNoLayer;
  if (const ledger::Label* label = FindLabel(recording, object.address)) {
    named.name = label->name;
    named.layer = label->layer;
  }
  return named;
}

Incident* RecordIncident(const Recording& recording, const IncidentReport& report,
                         const Caller& caller) {
  const ledger::Site site = SiteOf(recording, caller);
  uint64_t place = report.moment != nullptr ? report.moment->site | ledger::kRepeatedSite
                                            : HashLiveSite(recording, site);
  place = Mix(Mix(place, AsWord(report.type)), AsWord(report.text));
  ForEachHeld(recording, report, [&](const Hold& hold, const ledger::Site*) {
    place = Mix(place, HashSite(recording, hold.site));
  });
  for (const NamedObject& claimed : report.claimed)
    place = Mix(place, claimed.site | ledger::kRepeatedSite);
  uint64_t variant = MixObject(MixObject(place, report.origin), report.target);
  if (report.named_target != nullptr) variant = Mix(variant, report.named_target->object.address);
  for (const NamedObject& claimed : report.claimed) {
    if (claimed.object.kind == ledger::Kind::kNamedLock)
      variant = MixObject(variant, claimed.object);
  }

  Incident* incident = incidents.Find(variant);
  if (incident == nullptr) {
    incident = incidents.Find(place);
    if (incident == nullptr || Load(incident->variants) < kMaxVariants) {
      if (incident != nullptr) Add(incident->variants, 1);
      incident = incidents.FindOrCreate(
          variant, [&] { return NewIncident(recording, report, site, variant); });
      incidents.FindOrCreate(place, [incident] { return incident; });
    }
  }
  if (incident != nullptr) {
    Add(incident->count, 1);
  } else {
    CountDrop();
  }
  return incident;
}

void ExceptLock(Incident& incident, ledger::Pointer lock) {
  for (NamedObject& held :
       std::span(reinterpret_cast<NamedObject*>(&incident + 1), incident.held_count)) {
    if (held.object.address == lock) held.object.kind = ledger::Kind::kNone;
  }
}

}  // namespace waitgraph::shim
