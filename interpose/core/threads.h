// The life of a thread: how it gets its slot, and how it is joined, detached and retired.
#pragma once

#include <pthread.h>

#include <cstdint>

#include "interpose/core/hooks.h"
#include "interpose/core/points.h"
#include "interpose/core/slots.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

// Makes `slot` the calling thread's own. Only a Recording that is being opened calls it.
void AdoptSlot(const Recording& recording, ThreadSlot& slot);

// A thread that a wrapper started got a slot before it could take over the one prepared for it.
void GiveUpEarlySlot(ThreadState& thread);

// Refreshes the name in the calling thread's slot, which prctl may have changed.
const ledger::ThreadName& RefreshOwnName(const Recording& recording);

// --- Creation ---

// A slot for the thread that is about to be created, or null. `attributes` may be null.
ThreadSlot* PrepareThread(const pthread_attr_t* attributes, void* routine, void* argument,
                          const Caller& caller);

// Returns `result`, which is what the real call gave.
int FinishCreation(ThreadSlot& slot, int result, const pthread_t* handle);

void EnterThread(ThreadSlot& slot);

// --- Exit ---
//
// A key's destructor would see every exit, but the program has a right to all keys. So the shim
// encloses the routines that it starts, and has the kernel mark the death of any other thread.

// The routine has returned, or has been unwound by pthread_exit or a cancellation.
void LeaveThread(void* unused);

// The destructor of a thread_local may still end a declared scope, so the exit is recorded after
// the last. Returns whether RunExitDestructor must now be registered as the thread's first.
bool NeedsExitDestructor();
void RunExitDestructor(void* unused);

// The thread is calling pthread_exit.
void RecordExitCall();

// What the real call must start, with the prepared slot as its argument.
template <typename Result>
Result StartThread(void* raw_slot) {
  auto& slot = *static_cast<ThreadSlot*>(raw_slot);
  auto* routine = reinterpret_cast<Result (*)(void*)>(slot.start_routine);
  void* argument = slot.start_argument;
  EnterThread(slot);
  ReachPoint(PointKind::kStart, 0, {});
  Result result{};
  pthread_cleanup_push(LeaveThread, nullptr);
  result = routine(argument);
  pthread_cleanup_pop(1);
  return result;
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
    if ((Load(target->ending) & kForeign) == 0) ReleaseSlot(*target);
  }
  return result;
}

void RecordDetach(pthread_t handle, const Caller& caller);

}  // namespace waitgraph::shim
