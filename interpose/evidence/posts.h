// The queues to which a thread has just handed work. A wait that follows may be for that work.
#pragma once

#include <cstdint>
#include <span>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

// A queue that the thread touched, at the queue's `ticket`th touch.
struct Touch {
  ledger::Object queue;
  uint32_t ticket;
};

void ResetPosts(const Recording& recording);

void NotePost(const Recording& recording, const Touch& post);

// The newest post, to `loop`, is routine: it counts only if the library at `pc` goes on to wait.
void NotePostIsRoutine(const Recording& recording, const ledger::Object& loop, ledger::Pointer pc);

// Newest first. Those past the last have the kind kNone.
std::span<const Touch, ledger::kMaxTargets> RecentPosts(const Recording& recording);

// Posts count towards the next wait only, however often that is made again. Returns the queues of
// those that count towards a wait on `address` by the code at `pc`, or null if none does.
const WaitTargets* ClaimPosts(const Recording& recording, ledger::Pointer address,
                              ledger::Pointer pc = 0);

// The thread's wait on `address`, with `mutex` or 0, has been counted in `incident` as a call.
void NoteCountedCall(const Recording& recording, ledger::Pointer address, ledger::Pointer mutex,
                     ledger::Incident& incident);

// The thread wakes `address`. If that shows its own wait there to have been for a lock, the call is
// taken back, and the posts count towards its next wait.
void NoteOwnWake(const Recording& recording, ledger::Pointer address);

// After these, a wake-up shows nothing of the kind: the thread has taken a task from `queue`, or
// `address` is about to name something else.
void NoteNextTask(const Recording& recording, const ledger::Object& queue);
void KeepCountedCalls(const Recording& recording, ledger::Pointer address);

void ForgetPosts(const Recording& recording);
void ForgetPostTo(const Recording& recording, const ledger::Object& queue);

}  // namespace waitgraph::shim
