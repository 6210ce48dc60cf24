// Who serves a hand-written queue, and who posts to it, by the rules in abi/call_rules.h. A queue
// is known by its mutex.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/stamp.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

// Flags in the mutex's stamp. Its feature word counts the touches.
inline constexpr uint64_t kParkedOn = 1;  // A thread has waited with this mutex.
inline constexpr uint64_t kIdledOn = 2;   // ...and not for a reply.
static_assert(((kParkedOn | kIdledOn) & ~kFeatureFlags) == 0);

inline bool MayGuardQueue(const Marks* marks) {
  return marks != nullptr && (marks->stamp & kParkedOn) != 0;
}

inline ledger::Object QueueBehind(ledger::Pointer mutex, uint32_t generation) {
  return ObjectAt(At<void>(mutex), ledger::Kind::kQueue, 0, generation);
}

// The thread has taken a mutex that may guard a queue.
void NoteQueueTouch(const Recording& recording, const ledger::Object& mutex, Marks& marks,
                    const Caller& caller);

// The thread is about to wait with the mutex of `hold`. If that looks like waiting for a reply,
// returns the queues that may owe it. Null if it looks like going idle on a queue.
const WaitTargets* NotePark(const Recording& recording, ledger::Pointer condvar,
                            const ledger::Hold& hold, Marks& marks);

// It has the mutex back.
void NoteUnpark(const Recording& recording, ledger::Pointer mutex, Marks& marks,
                const Caller& caller);

void NoteCondvarDestroyed(const Recording& recording, ledger::Pointer condvar);

}  // namespace waitgraph::shim
