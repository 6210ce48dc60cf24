// The locks that one thread took and another released, so that holding them proves nothing.
#pragma once

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// Call for each new ledger.
void ResetHandOvers();

bool IsHandedOver(const ledger::Object& lock);

// Every thread drops its holds on it when it next looks at its list.
void NoteHandedOver(const Recording& recording, const ledger::Object& lock);

}  // namespace waitgraph::shim
