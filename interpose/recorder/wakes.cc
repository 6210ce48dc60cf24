#include "interpose/recorder/wakes.h"

#include <algorithm>

#include "interpose/recorder/arena.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/order_log.h"
#include "interpose/recorder/slots.h"
#include "interpose/recorder/stamp.h"

namespace waitgraph::shim {
namespace {

using ledger::Wake;

// Threads in a wait on any address of each cell.
uint32_t waiters[ledger::kWakeCells];

void ConfirmCall(const WaitRequest& request, const Caller& caller) {
  const Wake wake = LedgerRoot().wakes[ledger::WakeCell(request.object.address)];
  if (wake.address != request.object.address || wake.checksum != ledger::WakeChecksum(wake) ||
      wake.queue.kind == ledger::Kind::kNone) {
    return;
  }
  for (const Touch& post : thread_state.posts) {
    // The waker must have taken its task after the post, or that task was another.
    const bool took_it_later = static_cast<int32_t>(wake.ticket - post.ticket) > 0;
    if (!IsSameObject(post.queue, wake.queue) || !took_it_later) continue;
    ledger::Object origin = CurrentExecutor();
    if (origin.address == request.mutex.address) origin = {};
    // Every user of a lock that is built from a mutex and a condition variable, as CPython's GIL
    // is, looks like both a caller and a server of it. That is no call between two executors.
    if (FindService(post.queue) != nullptr) origin = post.queue;
    const ThreadSlot* server = FindSlot(wake.handle);
    RecordIncident({.type = IncidentKind::kSyncCall,
                    .origin = origin,
                    .target = post.queue,
                    .other = server != nullptr ? &server->shared.thread : &wake.thread,
                    .other_slot = server,
                    .excepted_lock = request.mutex.address},
                   caller);
    return;
  }
}

}  // namespace

void RecordWake(const volatile void* address, const Caller& caller) {
  const Recording recording;
  if (!recording) return;
  NoteSignalUnderLock();
  const size_t cell = ledger::WakeCell(AsWord(address));
  Wake wake{.address = AsWord(address),
            .thread = OwnSlot().thread,
            .handle = OwnSlot().handle,
            .queue = thread_state.current_task.queue,
            .ticket = thread_state.current_task.ticket,
            .had_waiters = Load(waiters[cell]),
            .checksum = 0,
            .site = {}};
  CaptureSite(thread_state, caller, wake.site);
  wake.checksum = ledger::WakeChecksum(wake);
  LedgerRoot().wakes[cell] = wake;
}

WaitLevel PushBareWait(const WaitRequest& request, const Caller& caller) {
  if (request.object.kind == ledger::Kind::kCondvar) {
    Add(waiters[ledger::WakeCell(request.object.address)], 1);
  }
  return PushWait(request, caller);
}

void PopBareWait(const WaitRequest& request, const Caller& caller, WaitLevel level,
                 bool timed_out) {
  if (level == kNoWait) return;
  if (request.object.kind == ledger::Kind::kCondvar) {
    Add(waiters[ledger::WakeCell(request.object.address)], UINT32_MAX);
  }
  PopWait(level, timed_out);
  if (request.may_be_call && !timed_out) ConfirmCall(request, caller);
}

void ForgetWake(const void* address) {
  Wake& wake = LedgerRoot().wakes[ledger::WakeCell(AsWord(address))];
  if (wake.address == AsWord(address)) wake.address = 0;
}

void ResetWakes() { std::ranges::fill(waiters, 0); }

}  // namespace waitgraph::shim
