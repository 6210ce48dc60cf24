#include "interpose/evidence/wakes.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/site.h"
#include "interpose/core/slots.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/posts.h"
#include "interpose/evidence/served_queues.h"

namespace waitgraph::shim {
namespace {

using ledger::Wake;
using ledger::WakeCell;

// Threads in a wait on any address of each cell.
uint32_t waiters[ledger::kWakeCells];

}  // namespace

void ResetWakes() { std::ranges::fill(waiters, 0); }

void NoteWaiterArrives(ledger::Pointer condvar) { Add(waiters[WakeCell(condvar)], 1); }
void NoteWaiterLeaves(ledger::Pointer condvar) { Add(waiters[WakeCell(condvar)], UINT32_MAX); }

void NoteWake(const Recording& recording, ledger::Pointer address, const Caller& caller) {
  const Touch& take = CurrentTake(recording);
  Wake wake{.address = address,
            .thread = OwnSlot(recording).thread,
            .handle = OwnSlot(recording).handle,
            .queue = take.queue,
            .ticket = take.ticket,
            .had_waiters = Load(waiters[WakeCell(address)])};
  CaptureSite(recording.thread(), caller, wake.site);
  wake.checksum = ledger::WakeChecksum(wake);
  LedgerRoot().wakes[WakeCell(address)] = wake;
}

void ConfirmCall(const Recording& recording, const WaitRequest& wait, const Caller& caller) {
  const Wake wake = LedgerRoot().wakes[WakeCell(wait.object.address)];
  if (wake.address != wait.object.address || wake.checksum != ledger::WakeChecksum(wake) ||
      wake.queue.kind == ledger::Kind::kNone) {
    return;
  }
  const ledger::Pointer own_mutex =
      wait.object.kind == ledger::Kind::kCondvar ? wait.mutex.address : 0;
  for (const Touch& post : RecentPosts(recording)) {
    // The waker must have taken its task after the post, or that task was another.
    const bool took_it_later = static_cast<int32_t>(wake.ticket - post.ticket) > 0;
    if (!IsSameObject(post.queue, wake.queue) || !took_it_later) continue;
    ledger::Object origin = CurrentExecutor(recording);
    if (origin.address == own_mutex) origin = {};
    // Every user of a lock that is built from a mutex and a condition variable, as CPython's GIL
    // is, looks like both a caller and a server of it. That is no call between two executors.
    if (FindServedQueue(recording, post.queue) != nullptr) origin = post.queue;
    const ThreadSlot* server = FindSlot(wake.handle);
    RecordIncident(recording,
                   {.type = IncidentKind::kSyncCall,
                    .origin = origin,
                    .target = post.queue,
                    .other = server != nullptr ? &server->shared.thread : &wake.thread,
                    .other_slot = server,
                    .excepted_lock = own_mutex},
                   caller);
    return;
  }
}

void ForgetWake(const Recording& /*recording*/, ledger::Pointer address) {
  Wake& wake = LedgerRoot().wakes[WakeCell(address)];
  if (wake.address == address) wake.address = 0;
}

}  // namespace waitgraph::shim
