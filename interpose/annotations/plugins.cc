// Code that is unloaded while tracked objects, or their tasks, still need it.
#include <algorithm>

#include "interpose/annotations/notices.h"
#include "interpose/annotations/tracked.h"
#include "interpose/core/modules.h"
#include "interpose/core/slots.h"
#include "interpose/core/unloaded_code.h"

namespace waitgraph::shim {
namespace {

void BlameUnload(const Recording& recording, IncidentKind type, const ledger::Module& module,
                 Tracked& record, const ledger::ThreadName* visitor, const Caller& caller) {
  std::string_view path = PathOf(module);
  path.remove_prefix(path.rfind('/') + 1);
  static char name[ledger::kLabelSize];  // Its address is part of what tells incidents apart.
  *std::copy_n(path.begin(), std::min(path.size(), sizeof(name) - 1), name) = '\0';
  Blame(recording, {.type = type, .other = visitor, .text = name}, Timelines(record), caller);
  record.code = record.pending_code = 0;
  record.has_been_blamed = true;
}

}  // namespace

void CheckUnloadedCode(const Recording& recording, const Caller& caller) {
  if (Load(LedgerRoot().tracked) == 0) return;
  const Locked locked(recording, TrackedLock());
  if (!locked) return;
  UnloadedCode unloaded;
  FindSlotIf([&](ThreadSlot& slot) {
    const size_t depth = std::min<size_t>(slot.shared.visit_depth, ledger::kMaxVisits);
    for (ledger::Visit& visit : std::span(slot.shared.visits, depth)) {
      const ledger::Module* module = unloaded.ModuleOf(visit.pc);
      Tracked* record = module != nullptr ? RecordOf<Tracked>(visit.subject) : nullptr;
      if (record == nullptr) continue;
      BlameUnload(recording, IncidentKind::kUnloadedWithCallback, *module, *record,
                  &slot.shared.thread, caller);
      visit.pc = 0;
    }
    return false;
  });
  for (auto* record = At<Tracked>(LedgerRoot().tracked); record != nullptr;
       record = At<Tracked>(record->next)) {
    if (record->self.kind != ledger::Kind::kTrackedObject ||
        record->phase == ledger::Phase::kDestroyed) {
      continue;
    }
    if (const ledger::Module* module = unloaded.ModuleOf(record->code)) {
      BlameUnload(recording, IncidentKind::kUnloadedWithObject, *module, *record, nullptr, caller);
    } else if (record->pending > 0 &&
               (module = unloaded.ModuleOf(record->pending_code)) != nullptr) {
      BlameUnload(recording, IncidentKind::kUnloadedWithCallback, *module, *record, nullptr,
                  caller);
    }
  }
}

}  // namespace waitgraph::shim
