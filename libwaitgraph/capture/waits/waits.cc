#include "libwaitgraph/capture/waits/waits.h"

#include <algorithm>

#include "libwaitgraph/capture/waits/claims.h"
#include "libwaitgraph/capture/waits/code_evidence.h"
#include "libwaitgraph/capture/waits/futex_waits.h"
#include "libwaitgraph/capture/waits/guard_holds.h"
#include "libwaitgraph/capture/waits/interpreted_waits.h"
#include "libwaitgraph/capture/waits/ledger_waits.h"
#include "libwaitgraph/capture/waits/library_calls.h"
#include "libwaitgraph/capture/waits/locks.h"
#include "libwaitgraph/capture/waits/lost_threads.h"
#include "libwaitgraph/capture/waits/managed_threads.h"
#include "libwaitgraph/capture/waits/polled_locks.h"
#include "libwaitgraph/capture/waits/process_waits.h"
#include "libwaitgraph/capture/waits/shared_wakers.h"
#include "libwaitgraph/capture/waits/signallers.h"
#include "libwaitgraph/capture/waits/spins.h"
#include "libwaitgraph/capture/waits/standings.h"

namespace waitgraph {
namespace {

// Owners were read after the threads were, so a thread counts as stuck only if it was still in the
// same wait after that.
void RecheckWaiters(CaptureBuilder& builder, const PolledLocks& polled, const ClaimTable& claims) {
  for (const Subject& subject : builder.subjects()) {
    Actor& actor = builder[subject.actor];
    const bool has_edge = std::ranges::any_of(actor.waits, [&](const Wait& wait) {
      return !builder[wait.resource].holds.empty() && !polled.Contains(wait.resource);
    });
    if (!actor.is_settled || !has_edge || actor.is_looping) continue;
    if (claims.Explains(subject.actor)) {
      actor.is_settled = !IsHaltedInUserCode(subject.thread);
    } else {
      actor.is_settled = subject.target.IsStillWaiting(subject.thread);
    }
  }
}

}  // namespace

void AddWaits(CaptureBuilder& builder, ExecutorTables& executors, bool is_thorough,
              bool searches_machine) {
  LockTable locks(builder, searches_machine);
  PolledLocks polled(builder, locks);
  ProcessWaits between_processes(builder, searches_machine);
  for (const Subject& subject : builder.subjects()) {
    const bool is_explained =
        polled.AddWait(subject) || (is_thorough && AddSpinWait(builder, subject)) ||
        (is_thorough && AddInterpretedWait(builder, subject)) ||
        (subject.target.ledger &&
         AddRecordedWait(builder, locks, executors.at(subject.process), subject, is_thorough)) ||
        AddFutexWait(builder, locks, subject);
    if (!is_explained) between_processes.Add(subject);
  }
  if (is_thorough) SetAsideManagedThreads(builder);
  locks.AddUncontended();
  ClaimTable claims(builder);
  for (auto& [process, table] : executors) claims.Add(process, table);
  for (const Subject& subject : builder.subjects()) {
    ExplainFutexByCallers(builder, locks, subject, is_thorough);
  }
  if (is_thorough) {
    AddGuardHolds(builder, /*reads_every_wait=*/searches_machine);
    AddLibraryCalls(builder);
  }
  AddSignallers(builder);
  AddLostThreads(builder);
  AddSharedWakers(builder);
  if (is_thorough) {
    AddStandings(builder);
    AddCodeEvidence(builder);
  }
  RecheckWaiters(builder, polled, claims);
  claims.Recheck();
}

}  // namespace waitgraph
