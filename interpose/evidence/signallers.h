// Which threads have signalled each object, since those are the ones that could end a wait for it.
#pragma once

#include <span>

#include "interpose/abi/signallers.h"
#include "interpose/core/recording.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

void ReserveSignallers();
void ResetOwnSignals(const Recording& recording);

void RecordSignaller(const Recording& recording, const ledger::Wake& wake);
void ForgetSignallers(const Recording& recording, ledger::Pointer address);

// The last few objects that the thread has signalled.
std::span<const ledger::Pointer, ledger::kRecentlySignalled> SignalledBy(const ThreadSlot& slot);

// Call as the wait ends.
void NoteIfOutermost(const Recording& recording, const WaitRequest& wait, const Caller& caller);

// For those who wait in other processes: what this one uses, and that it is not being killed.
void NoteSharedObject(const void* object);
void AnnounceExit();

}  // namespace waitgraph::shim
