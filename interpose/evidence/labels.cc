#include "interpose/evidence/labels.h"

#include "interpose/core/arena.h"
#include "interpose/core/private_copy.h"
#include "interpose/core/record_table.h"

namespace waitgraph::shim {
namespace {

RecordTable<ledger::Label, 17> labels;
thread_local PrivateCopy<ledger::Label> saved_labels;

uint64_t KeyOf(uint64_t address) { return Mix(0, address << 1); }

}  // namespace

void ResetLabels() { labels.Reset(); }

ledger::Label* LabelFor(const Recording& /*recording*/, const void* address) {
  return labels.FindOrCreate(KeyOf(AsWord(address)), [address] {
    auto* label = NewRecord<ledger::Label>(Purpose::kHistory);
    if (label == nullptr) return label;
    label->address = AsWord(address);
    label->layer = ledger::kNoLayer;
    Publish(LedgerRoot().labels, *label);
    return label;
  });
}

ledger::Label* FindLabel(const Recording& /*recording*/, ledger::Pointer address) {
  return labels.Find(KeyOf(address));
}

void SaveLabels(const Recording& /*recording*/) {
  saved_labels.Fill([](auto visit) {
    for (uint64_t at = Load(LedgerRoot().labels); at != 0; at = At<ledger::Label>(at)->next) {
      visit(*At<ledger::Label>(at));
    }
  });
}

void DiscardSavedLabels() { saved_labels.Discard(); }

void RestoreLabels(const Recording& recording) {
  for (const ledger::Label& saved : saved_labels.records()) {
    ledger::Label* label = LabelFor(recording, At<void>(saved.address));
    if (label == nullptr) break;
    const ledger::Pointer next = label->next;
    *label = saved;
    label->next = next;
    label->servers = label->has_been_served = 0;
    label->last_server = OwnSlot(recording).thread;
  }
  DiscardSavedLabels();
}

}  // namespace waitgraph::shim
