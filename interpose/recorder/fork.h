// Carries held locks and labels across fork. The ledger is shared memory that the parent goes on
// changing, so they are copied to private memory first.
#pragma once

namespace waitgraph::shim {

void SaveStateBeforeFork();
void DiscardStateAfterFork();

// Call in the child, once it has a ledger. Does nothing after a fork that ran no handlers.
void RestoreStateAfterFork();

}  // namespace waitgraph::shim
