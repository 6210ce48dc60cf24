// Rare incidents, which are kept for good, once for each place.
#pragma once

#include <span>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// As a `first_hold`, it leaves the thread's list untouched.
inline constexpr size_t kNoHolds = SIZE_MAX;

struct IncidentReport {
  IncidentKind type;
  ledger::Object origin = {};
  ledger::Object target = {};
  const ledger::ThreadName* other = nullptr;
  const ThreadSlot* other_slot = nullptr;  // To look up where it took the locks that are held.
  ledger::Pointer excepted_lock = 0;       // Held, but part of the mechanism.
  size_t first_hold = 0;                   // Older ones are not its concern.
  // Locks that are held besides the thread's own.
  std::span<const ledger::NamedObject> claimed = {};
  const ledger::NamedObject* named_target = nullptr;  // In place of `target`.
  const char* text = nullptr;
  const ledger::Moment* moment = nullptr;  // Where it happened, if that is not the caller.
  // Copied with the first occurrence. See Incident::copies.
  std::span<const ledger::Tracked* const> tracked = {};
  size_t subject_count = 0;
};

void ResetIncidents();

// With what annotations have said of it.
ledger::NamedObject WithName(const Recording& recording, const ledger::Object& object);

// The locks that the thread holds are recorded with it. Returns null without room.
ledger::Incident* RecordIncident(const Recording& recording, const IncidentReport& report,
                                 const Caller& caller);

// A declared call turns out to let go of `lock` while it waits.
void ExceptLock(ledger::Incident& incident, ledger::Pointer lock);

}  // namespace waitgraph::shim
