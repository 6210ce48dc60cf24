// Checks that a declared lock has one exclusive holder at a time. With two, a release or a reader's
// flag is missing, and whoever seems to hold it may be innocent of any wait for it.
#pragma once

#include "interpose/annotations/annotation.h"

namespace waitgraph::shim {

void ResetSoleHolders();

// Somebody has taken `lock`, and did not hold it already. Returns false, from the first conflict
// on, if holding it proves nothing.
bool AdmitHolder(const Recording& recording, const ledger::Object& lock, const Caller& caller);

void DismissHolder(ledger::Pointer lock);

// Another lock may come to be at its address. Returns whether this one still had its holder.
bool ForgetHolders(ledger::Pointer lock);

}  // namespace waitgraph::shim
