// When a wait counts as a synchronous call, although nothing declares it one. The shim and the
// reader gather the facts, and every decision about them is here.
//
//  1. A thread serves a queue if it idles on it: in a condition wait or epoll_wait with the queue's
//     mutex and no other lock, or in a library's loop.
//  2. Any other thread that takes that mutex posts, and so does a server from inside a task.
//  3. The next wait after a post may be for its reply, unless it is idling.
//  4. It was, if it is ended by a server that took its task after the post.
//  5. A lock's own wait is never a call, and a lock is never a queue. A lock shows itself by its
//     waiter going on to wake the same address, or by the names of its code.
//  6. A library wakes its thread's own loop as a routine. That is a post only if the library, and
//     not the program, goes on to wait.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"

namespace waitgraph::call_rules {

// --- Rules 1 and 3: a condition wait ---

struct Park {
  bool holds_other_locks = false;
  bool mutex_was_idled_on = false;  // By any thread.
  bool was_first_to_take_mutex = false;
  bool runs_task_from_mutex = false;
};

// A worker's first wait can look like one for a reply, so this does not exclude the next.
constexpr bool Serves(const Park& park) { return !park.holds_other_locks; }

// A reply's mutex is new, and nobody but its waiter has used it yet.
constexpr bool MayAwaitReply(const Park& park) {
  return !park.mutex_was_idled_on &&
         (park.holds_other_locks || (park.was_first_to_take_mutex && !park.runs_task_from_mutex));
}

// --- Rule 2: taking a mutex with which some thread has waited ---

struct Touch {
  bool is_server = false;
  uint64_t sp = 0;
  uint64_t idle_sp = 0;  // The deepest at which this server has taken the mutex to idle.
  bool mutex_was_idled_on = false;
  bool runs_task_from_mutex = false;
};

enum class Meaning { kNothing, kPost, kTake };

constexpr Meaning MeaningOf(const Touch& touch) {
  // A task runs at least a call and a few frames below the loop that took it from the queue.
  constexpr uint64_t kTaskDepth = 32;
  if (!touch.is_server || touch.sp + kTaskDepth <= touch.idle_sp) return Meaning::kPost;
  return touch.mutex_was_idled_on || touch.runs_task_from_mutex ? Meaning::kTake
                                                                : Meaning::kNothing;
}

// --- Rule 4: the wake-up that ended the wait ---

// Tickets count a queue's touches, and wrap around.
inline bool Answers(const ledger::Wake& wake, const ledger::Object& queue, uint32_t post_ticket) {
  return wake.queue.kind != ledger::Kind::kNone && IsSameObject(wake.queue, queue) &&
         static_cast<int32_t>(wake.ticket - post_ticket) > 0;
}

// --- Rule 5, by conduct: the thread that waited wakes that same address ---

struct LaterWake {
  bool is_in_same_task = false;
  bool keeps_outer_lock = false;  // The innermost that it held as it waited, if there was one.
};

// A reply goes one way. Further from the wait, its address may belong to something else.
constexpr bool ReleasesLock(const LaterWake& wake) {
  return wake.is_in_same_task && wake.keeps_outer_lock;
}

// --- Rules 5 and 6, by code: what only the reader's symbols show ---

struct Code {
  bool waits_in_lock_code = false;
  bool queue_is_part_of_lock = false;  // Its server idles in a lock's code, or it lies in a lock.
  bool post_was_routine = false;
  bool program_made_the_wait = false;  // It called the function that blocks.
};

constexpr bool MayBeCall(const Code& code) {
  return !code.waits_in_lock_code && !code.queue_is_part_of_lock &&
         !(code.post_was_routine && code.program_made_the_wait);
}

}  // namespace waitgraph::call_rules
