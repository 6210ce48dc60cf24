// Names and executors that annotations, or a framework, have declared.
#pragma once

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

void ResetLabels();

// The label for `address`, new if need be. Null without room.
ledger::Label* LabelFor(const Recording& recording, const void* address);

// Null if nothing has mentioned `address`.
ledger::Label* FindLabel(const Recording& recording, ledger::Pointer address);

// Labels cross a fork. No thread of the child has served their executors yet.
void SaveLabels(const Recording& recording);
void DiscardSavedLabels();
void RestoreLabels(const Recording& recording);

}  // namespace waitgraph::shim
