// The life of a thread: how it gets its slot, and how it is joined, detached and retired.
#pragma once

#include <pthread.h>

#include <cstdint>

#include "interpose/core/hooks.h"
#include "interpose/core/slots.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

// Call once in each program, before any thread is recorded.
void WatchThreadExits();

// Makes `slot` the calling thread's own. Only a Recording that is being opened calls it.
void AdoptSlot(const Recording& recording, ThreadSlot& slot);

// Refreshes the name in the calling thread's slot, which prctl may have changed.
const ledger::ThreadName& RefreshOwnName(const Recording& recording);

// --- Creation ---

// A slot for the thread that is about to be created, or null. `attributes` may be null.
ThreadSlot* PrepareThread(const pthread_attr_t* attributes, void* routine, void* argument,
                          const Caller& caller);

// Returns `result`, which is what the real call gave.
int FinishCreation(ThreadSlot& slot, int result, const pthread_t* handle);

void EnterThread(ThreadSlot& slot);

// What the real call must start, with the prepared slot as its argument. The routine is a tail
// call, so that the thread's stack looks as it would without the shim.
template <typename Result>
Result StartThread(void* raw_slot) {
  auto& slot = *static_cast<ThreadSlot*>(raw_slot);
  auto* routine = reinterpret_cast<Result (*)(void*)>(slot.start_routine);
  void* argument = slot.start_argument;
  EnterThread(slot);
  return routine(argument);
}

// --- Joining and detaching ---

inline ledger::Object ThreadObject(const ThreadSlot& slot, ledger::Kind kind, int mode = 0) {
  return ObjectAt(At<void>(slot.shared.thread.serial), kind, mode);
}

// Returns the slot that `find` gives for the thread to be joined, or null.
template <typename Find>
ThreadSlot* BeginJoin(Find find) {
  const Recording recording;
  if (!recording) return nullptr;
  hooks::BeforeJoin(recording);
  return find();
}

// The wait for `exit`, which is a ThreadObject of `target`, has succeeded.
void FinishJoin(const Recording& recording, const ThreadSlot& target, const ledger::Object& exit,
                const Caller& caller);

// The calling thread is about to join itself, and probably to abort. Waits for the report.
void RecordSelfJoin(const Caller& caller);

template <typename Call>
int Join(pthread_t handle, int mode, const Caller& caller, Call call) {
  if (pthread_equal(handle, pthread_self()) != 0) {
    RecordSelfJoin(caller);
    return call();
  }
  ThreadSlot* target = BeginJoin([handle] { return FindSlot(handle); });
  if (target == nullptr) return call();
  const ledger::Object exit = ThreadObject(*target, ledger::Kind::kThreadExit, mode);
  const int result = WaitIn({.object = exit}, caller, call);
  if (const Recording recording; recording && result == 0) {
    FinishJoin(recording, *target, exit, caller);
    ReleaseSlot(*target);
  }
  return result;
}

void RecordDetach(pthread_t handle, const Caller& caller);

}  // namespace waitgraph::shim
