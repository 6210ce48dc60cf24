// Binds the core's hooks to the features. This is the one place that knows them all.
#include "interpose/core/hooks.h"

#include "interpose/annotations/notices.h"
#include "interpose/evidence/awaited.h"
#include "interpose/evidence/channels.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/initialisers.h"
#include "interpose/evidence/joins.h"
#include "interpose/evidence/labels.h"
#include "interpose/evidence/lock_history.h"
#include "interpose/evidence/lost_threads.h"
#include "interpose/evidence/misuses.h"
#include "interpose/evidence/posts.h"
#include "interpose/evidence/queues.h"
#include "interpose/evidence/reactors.h"
#include "interpose/evidence/served_queues.h"
#include "interpose/evidence/signallers.h"
#include "interpose/evidence/wakes.h"
#include "interpose/steering/steering.h"

namespace waitgraph::shim::hooks {

void AtPoint(const ReachedPoint& point, const Caller& caller) { SteerAt(point, caller); }

void AfterAcquire(const Recording& recording, const ledger::Object& lock, Marks* marks,
                  const Caller& caller) {
  if (recording.thread().watchers != 0) NoteReactorRelock(recording, lock, marks, caller);
  if (MayGuardQueue(marks)) NoteQueueTouch(recording, lock, *marks, caller);
}

void OnNewChain(const Recording& recording, const ledger::Hold& newest) {
  SettleWaitBefore(recording, newest);
  NoteWorkAfterTimeout(recording, newest);
  RememberTaken(recording, newest);
}

void OnMisuse(const Recording& recording, const LockMisuse& misuse, const Caller* caller) {
  NoteMisuse(recording, misuse, caller);
}

void OnOwnerDied(const Recording& recording, ledger::Pointer mutex) {
  NoteOwnerDied(recording, mutex);
}

// Inside a scope, a framework or an annotation has already said what the wait is for.
const WaitTargets* BeforeBareWait(const Recording& recording, const ledger::Object& object,
                                  const Caller& caller) {
  return IsInsideScope(recording) ? nullptr : ClaimPosts(recording, object.address, caller.pc);
}

void AfterBareWait(const Recording& recording, const WaitRequest& wait, bool timed_out,
                   const Caller& caller) {
  NoteIfOutermost(recording, wait, caller);
  if (wait.targets != nullptr && !timed_out) ConfirmCall(recording, wait, caller);
}

const WaitTargets* BeforeConditionWait(const Recording& recording, const WaitRequest& wait,
                                       const ledger::Hold* hold, Marks* marks) {
  ExceptFromDeclaredCall(recording, wait.mutex.address);
  NoteWaiterArrives(wait.object.address);
  BeginConditionWait(recording, wait, hold);
  if (marks == nullptr || IsInsideScope(recording)) return nullptr;
  return NotePark(recording, wait.object.address, *hold, *marks);
}

void AfterConditionWait(const Recording& recording, const WaitRequest& wait, Marks* marks,
                        bool timed_out, const Caller& caller) {
  NoteWaiterLeaves(wait.object.address);
  EndConditionWait(recording, wait, timed_out);
  AfterBareWait(recording, wait, timed_out, caller);
  if (marks != nullptr) NoteUnpark(recording, wait.mutex.address, *marks, caller);
}

void OnWake(const Recording& recording, ledger::Pointer address, const Caller& caller) {
  NoteSignalUnderLock(recording);
  NoteSignal(recording, address);
  NoteWake(recording, address, caller);
}

void BeforeCreate(const Recording& recording, const ThreadSlot& child, const Caller& caller) {
  PrepareSteeredThread(recording, child, caller);
}

void OnThreadStart(const Recording& recording) {
  ResetAwaited(recording);
  ResetChannelUse(recording);
  ResetOwnSignals(recording);
  ResetPosts(recording);
  ResetServedQueues(recording);
  ResetReactor(recording);
  ResetThreadAnnotations(recording);
  StartSteeringThread(recording);
}

void OnThreadExit(const Recording& recording, const Caller& caller) {
  CloseOpenScopes(recording, caller);
  RetireServedQueues(recording);
  CheckHoldsAtThreadExit(recording);
  SettleWait(recording);
}

void OnSlotReuse(const ThreadSlot& slot) {
  ForgetLockHistory(slot);
  ForgetSteeredThread(slot);
}

void BeforeJoin(const Recording& recording) {
  ForgetPosts(recording);
  SettleWait(recording);
}

void AfterJoin(const Recording& recording, const ThreadSlot& joined, const Caller& caller) {
  NoteJoined(recording, joined, caller);
}

void OnSelfJoin(const Recording& recording, const Caller& caller) {
  if (RecordSelfJoinOfWorker(recording, caller)) return;
  RecordIncident(recording, {.type = IncidentKind::kSelfJoin}, caller);
}

void OnSelfDetach(const Recording& recording, const Caller& caller) {
  NoteSelfDetach(recording, caller);
}

void OnNewLedger() {
  ResetLabels();
  ResetIncidents();
  ResetMisuses();
  ResetWakes();
  ReserveSignallers();
  ReserveAwaited();
  ResetChannels();
  ResetInitialisers();
  ResetLockHistory();
  ResetAnnotations();
  ResetSteering();
}

void BeforeFork(const Recording& recording) {
  SaveLabels(recording);
  SaveOtherThreads(recording);
}

void AfterForkInParent() {
  DiscardSavedLabels();
  DiscardOtherThreads();
}

void AfterForkInChild(const Recording& recording) {
  RestoreLabels(recording);
  RecordLostThreads(recording);
}

void OnExit() {
  SteerAtExit();
  AnnounceExit();
}

}  // namespace waitgraph::shim::hooks
