// Rare events that are kept for good, once for each place. All of this needs an open Recording.
#pragma once

#include "interpose/ledger_layout.h"
#include "interpose/recorder/site.h"

namespace waitgraph::shim {

struct IncidentReport {
  ledger::IncidentType type;
  ledger::Object origin = {};
  ledger::Object target = {};
  const ledger::ThreadName* other = nullptr;
  const ThreadSlot* other_slot = nullptr;  // To look up where it took the locks that are held.
  ledger::Pointer excepted_lock = 0;       // Held, but part of the mechanism.
  const char* text = nullptr;
};

void ResetIncidents();

// The locks that the thread holds are recorded with it. Returns null without room.
ledger::Incident* RecordIncident(const IncidentReport& report, const Caller& caller);

// A declared call turns out to let go of `lock` while it waits.
void ExceptLock(ledger::Incident& incident, ledger::Pointer lock);

}  // namespace waitgraph::shim
