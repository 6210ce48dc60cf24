// Waits that have no owner, and the wake-ups that end them. Seeing a queue's consumer end a wait
// confirms that the wait was a synchronous call to that queue.
#pragma once

#include "interpose/recorder/queues.h"
#include "interpose/recorder/site.h"
#include "interpose/recorder/waits.h"

namespace waitgraph::shim {

// The thread is about to wake whoever waits on `address`. Opens its own Recording.
void RecordWake(const volatile void* address, const Caller& caller);

// These need an open Recording.

WaitLevel PushBareWait(const WaitRequest& request, const Caller& caller);
void PopBareWait(const WaitRequest& request, const Caller& caller, WaitLevel level, bool timed_out);

// The address is about to name something else.
void ForgetWake(const void* address);

void ResetWakes();

// Publishes a wait on a futex, semaphore or the like for the length of `call`. `timed_out` is asked
// about its result.
template <typename Call, typename TimedOut>
long BareWaitIn(const ledger::Object& object, const Caller& caller, Call call, TimedOut timed_out) {
  WaitRequest request{.object = object};
  WaitLevel level = kNoWait;
  if (const Recording recording; recording) {
    request.may_be_call = !IsInsideScope() && ClaimPosts(object.address, caller.pc);
    request.last_released = TakeLastReleasedMutex();
    level = PushBareWait(request, caller);
  }
  const auto finish = [&](bool gave_up) {
    if (const Recording recording; recording) PopBareWait(request, caller, level, gave_up);
  };
  const long result = Guarded(call, [&] { finish(false); });
  finish(timed_out(result));
  return result;
}

}  // namespace waitgraph::shim
