#include "interpose/recorder/labels.h"

#include "interpose/recorder/arena.h"
#include "interpose/recorder/record_table.h"

namespace waitgraph::shim {
namespace {

RecordTable<ledger::Label, 17> labels;

uint64_t KeyOf(uint64_t address) { return Mix(0, address << 1); }

}  // namespace

void ResetLabels() { labels.Reset(); }

ledger::Label* LabelFor(const void* address) {
  return labels.FindOrCreate(KeyOf(AsWord(address)), [address] {
    auto* label = NewRecord<ledger::Label>(Purpose::kHistory);
    if (label == nullptr) return label;
    label->address = AsWord(address);
    label->layer = ledger::kNoLayer;
    Publish(LedgerRoot().labels, *label);
    return label;
  });
}

ledger::Label* FindLabel(ledger::Pointer address) { return labels.Find(KeyOf(address)); }

void CopyName(ledger::LabelText& to, const char* name) {
  size_t size = 0;
  for (; name != nullptr && name[size] != '\0' && size + 1 < sizeof(to.text); ++size) {
    to.text[size] = name[size];
  }
  to.text[size] = '\0';
}

}  // namespace waitgraph::shim
