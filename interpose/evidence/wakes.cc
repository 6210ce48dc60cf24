#include "interpose/evidence/wakes.h"

#include <algorithm>

#include "interpose/abi/call_rules.h"
#include "interpose/core/arena.h"
#include "interpose/core/site.h"
#include "interpose/core/slots.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/posts.h"
#include "interpose/evidence/reactors.h"
#include "interpose/evidence/served_queues.h"
#include "interpose/evidence/signallers.h"

namespace waitgraph::shim {
namespace {

using ledger::Wake;
using ledger::WakeCell;

// Threads in a wait on any address of each cell.
uint32_t waiters[ledger::kSignallerBuckets];

uint32_t& WaitersOn(ledger::Pointer address) { return waiters[ledger::SignallerBucketOf(address)]; }

}  // namespace

void ResetWakes() { std::ranges::fill(waiters, 0); }

void NoteWaiterArrives(ledger::Pointer condvar) { Add(WaitersOn(condvar), 1); }
void NoteWaiterLeaves(ledger::Pointer condvar) { Add(WaitersOn(condvar), UINT32_MAX); }

void NoteWake(const Recording& recording, ledger::Pointer address, const Caller& caller) {
  NoteOwnWake(recording, address);
  const Touch& take = CurrentTake(recording);
  Wake wake;  // Clearing all of it at once would take a quarter of a signal's time.
  wake.address = address;
  wake.thread = OwnSlot(recording).thread;
  wake.handle = OwnSlot(recording).handle;
  wake.queue = take.queue;
  wake.ticket = take.ticket;
  wake.had_waiters = Load(WaitersOn(address));
  std::ranges::fill(wake.site.trail, 0);
  CaptureSite(recording.thread(), caller, wake.site);
  wake.checksum = ledger::WakeChecksum(wake);
  LedgerRoot().wakes[WakeCell(address)] = wake;
  RecordSignaller(recording, wake);
}

void ConfirmCall(const Recording& recording, const WaitRequest& wait, const Caller& caller) {
  const Wake wake = LedgerRoot().wakes[WakeCell(wait.object.address)];
  if (wake.address != wait.object.address || wake.checksum != ledger::WakeChecksum(wake)) return;
  const ledger::Pointer own_mutex =
      wait.object.kind == ledger::Kind::kCondvar ? wait.mutex.address : 0;
  for (const Touch& post : RecentPosts(recording)) {
    if (!call_rules::Answers(wake, post.queue, post.ticket)) continue;
    const ThreadSlot* server = FindSlot(wake.handle);
    // A new thread may have the handle by now.
    if (server != nullptr && server->shared.thread.serial != wake.thread.serial) server = nullptr;
    const ledger::Object target =
        server != nullptr ? ExecutorBehind(recording, *server, post.queue) : post.queue;
    ledger::Object origin = ExecutorBehind(recording, recording.slot(), CurrentExecutor(recording));
    if (origin.address == own_mutex) origin = {};
    // A call to a queue that the caller serves too is no call between two executors.
    if (FindServedQueue(recording, target) != nullptr) origin = target;
    ledger::Incident* call =
        RecordIncident(recording,
                       {.type = IncidentKind::kSyncCall,
                        .origin = origin,
                        .target = target,
                        .other = server != nullptr ? &server->shared.thread : &wake.thread,
                        .other_slot = server,
                        .excepted_lock = own_mutex},
                       caller);
    if (call == nullptr) return;
    if (server != nullptr && Load(call->target.site) == 0 &&
        IsSameObject(call->target.object, target))
      Store(call->target.site, IdleSiteOf(*server, target));
    return NoteCountedCall(recording, wait.object.address, own_mutex, *call);
  }
}

void ForgetWake(const Recording& recording, ledger::Pointer address) {
  KeepCountedCalls(recording, address);
  ForgetSignallers(recording, address);
  Wake& wake = LedgerRoot().wakes[WakeCell(address)];
  if (wake.address == address) wake.address = 0;
}

}  // namespace waitgraph::shim
