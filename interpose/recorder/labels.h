// Names and executors that annotations have declared. All of this needs an open Recording.
#pragma once

#include "interpose/abi/ledger.h"

namespace waitgraph::shim {

void ResetLabels();

// The label for `address`, new if need be. Null without room.
ledger::Label* LabelFor(const void* address);

// Null if no annotation has mentioned `address`.
ledger::Label* FindLabel(ledger::Pointer address);

// Cuts `name` to fit. Null stands for no name.
void CopyName(ledger::LabelText& to, const char* name);

}  // namespace waitgraph::shim
