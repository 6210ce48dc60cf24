// Creating, naming, joining and detaching threads, for pthreads and C11. Exits of every kind arrive
// through the key destructor in thread_state.cc.
#include "interpose/wrappers/thread.h"

#include <pthread.h>
#include <threads.h>

#include <algorithm>

#include "interpose/annotations/hooks.h"
#include "interpose/recorder/holds.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/monitor_link.h"
#include "interpose/recorder/queues.h"
#include "interpose/recorder/real.h"
#include "interpose/recorder/slots.h"
#include "interpose/recorder/stamp.h"
#include "interpose/recorder/waits.h"

WG_REAL(pthread_create);
WG_REAL(pthread_join);
WG_REAL(pthread_tryjoin_np);
WG_REAL(pthread_timedjoin_np);
WG_REAL(pthread_clockjoin_np);
WG_REAL(pthread_detach);
WG_REAL(pthread_setname_np);
WG_REAL(thrd_create);
WG_REAL(thrd_join);
WG_REAL(thrd_detach);

namespace waitgraph::shim {

void NoteJoined(const ThreadSlot& target, const Caller& caller) {
  const auto is_needed = [&](const ledger::Hold& hold) {
    return CountsAsHeld(hold) && FindTakenLock(target, hold.lock) != nullptr &&
           !SignalledLastUnder(target, hold.lock);
  };
  if (!std::ranges::any_of(CurrentHolds(), is_needed)) return;
  RecordIncident(
      {.type = IncidentKind::kJoinUnderLock, .other = &target.shared.thread, .other_slot = &target},
      caller);
}

void RecordSelfJoin(const Caller& caller) {
  if (const Recording recording; recording && !RecordSelfJoinOfWorker(caller)) {
    RecordIncident({.type = IncidentKind::kSelfJoin}, caller);
  }
  AskMonitor(protocol::Request::kAboutToDie);
}

namespace {

// The routine is a tail call, so that the thread's stack looks as it would without the shim.
template <typename Result>
Result StartThread(void* raw_slot) {
  auto& slot = *static_cast<ThreadSlot*>(raw_slot);
  auto* routine = reinterpret_cast<Result (*)(void*)>(slot.start_routine);
  void* argument = slot.start_argument;
  thread_state.busy = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  // A sanitizer's start-up code, or a signal handler, may have claimed a slot already.
  if (ThreadSlot* early = thread_state.slot) ReleaseSlot(*early);
  thread_state.stack_span = 0;
  AdoptSlot(slot);
  if (!CompareAndSwap(slot.start_phase, StartPhase::kCreated, StartPhase::kIndexed)) {
    for (int i = 0; i < kMaxYields && Load(slot.start_phase) != StartPhase::kIndexed; ++i) {
      Sys(SYS_sched_yield);
    }
  }
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  thread_state.busy = false;
  thread_state.fast_epoch = thread_state.epoch;
  return routine(argument);
}

ThreadSlot* PrepareThread(const pthread_attr_t* attributes, void* routine, void* argument,
                          const Caller& caller) {
  const Recording recording;
  ThreadSlot* slot = recording ? ClaimSlot() : nullptr;
  if (slot == nullptr) return nullptr;
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  int detach_state = PTHREAD_CREATE_JOINABLE;
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &slot->stack_size);
  if (attributes != nullptr) pthread_attr_getdetachstate(attributes, &detach_state);
  if (detach_state == PTHREAD_CREATE_DETACHED) MarkDetached(*slot);
  slot->users = 2;
  slot->start_phase = StartPhase::kCreated;
  slot->start_routine = routine;
  slot->start_argument = argument;
  const uint32_t inherited = thread_state.slot->origin;
  slot->origin = inherited != 0 ? inherited : SaveLiveSite(caller) & ~ledger::kRepeatedSite;
  std::ranges::copy(OwnSlot().thread.name, slot->shared.thread.name);
  LogThreadEvent(ledger::LogType::kCreated, slot->shared.thread.serial);
  return slot;
}

// The creator may join before the thread has run, so whichever is first indexes the slot. The
// thread may free `handle` once it runs, so it lets a creator that is reading it finish.
int FinishCreation(ThreadSlot& slot, int result, const pthread_t* handle) {
  if (result != 0) {
    ReleaseSlot(slot);
  } else if (CompareAndSwap(slot.start_phase, StartPhase::kCreated, StartPhase::kCreatorReads)) {
    IndexSlot(slot, *handle);
    Store(slot.start_phase, StartPhase::kIndexed);
  }
  ReleaseSlot(slot);
  return result;
}

template <typename Call>
int Join(pthread_t handle, int mode, const Caller& caller, Call call) {
  if (pthread_equal(handle, pthread_self()) != 0) {
    RecordSelfJoin(caller);
    return call();
  }
  ThreadSlot* target = nullptr;
  if (const Recording recording; recording) {
    ForgetPosts();
    target = FindSlot(handle);
  }
  if (target == nullptr) return call();
  const uint32_t serial = target->shared.thread.serial;
  const int result =
      WaitIn({.object = ObjectAt(At<void>(serial), ledger::Kind::kThreadExit, mode)}, caller, call);
  const Recording recording;
  if (!recording || result != 0) return result;
  if (mode == 0) NoteJoined(*target, caller);
  LogThreadEvent(ledger::LogType::kJoined, serial);
  ReleaseSlot(*target);
  return 0;
}

void Detaching(pthread_t handle, const Caller& caller) {
  const Recording recording;
  ThreadSlot* slot = recording ? FindSlot(handle) : nullptr;
  if (slot == nullptr) return;
  MarkDetached(*slot);
  if (slot == thread_state.slot) NoteSelfDetach(caller);
}

}  // namespace

WG_EXPORT int pthread_create(pthread_t* handle, const pthread_attr_t* attributes,
                             void* (*routine)(void*), void* argument) {
  ThreadSlot* slot =
      PrepareThread(attributes, reinterpret_cast<void*>(routine), argument, ThisCaller());
  if (slot == nullptr) return real_pthread_create(handle, attributes, routine, argument);
  return FinishCreation(*slot, real_pthread_create(handle, attributes, StartThread<void*>, slot),
                        handle);
}

WG_EXPORT int thrd_create(thrd_t* handle, thrd_start_t routine, void* argument) {
  ThreadSlot* slot =
      PrepareThread(nullptr, reinterpret_cast<void*>(routine), argument, ThisCaller());
  if (slot == nullptr) return real_thrd_create(handle, routine, argument);
  return FinishCreation(*slot, real_thrd_create(handle, StartThread<int>, slot), handle);
}

WG_EXPORT int pthread_join(pthread_t handle, void** result) {
  return Join(handle, 0, ThisCaller(), [=] { return real_pthread_join(handle, result); });
}

WG_EXPORT int pthread_tryjoin_np(pthread_t handle, void** result) {
  const auto call = [=] { return real_pthread_tryjoin_np(handle, result); };
  if (pthread_equal(handle, pthread_self()) != 0) return call();
  return Join(handle, ledger::kGivesUp, ThisCaller(), call);
}

WG_EXPORT int pthread_timedjoin_np(pthread_t handle, void** result, const timespec* deadline) {
  return Join(handle, ledger::kGivesUp, ThisCaller(),
              [=] { return real_pthread_timedjoin_np(handle, result, deadline); });
}

WG_EXPORT int pthread_clockjoin_np(pthread_t handle, void** result, clockid_t clock,
                                   const timespec* deadline) {
  return Join(handle, ledger::kGivesUp, ThisCaller(),
              [=] { return real_pthread_clockjoin_np(handle, result, clock, deadline); });
}

WG_EXPORT int thrd_join(thrd_t handle, int* result) {
  return Join(handle, 0, ThisCaller(), [=] { return real_thrd_join(handle, result); });
}

WG_EXPORT int pthread_detach(pthread_t handle) {
  Detaching(handle, ThisCaller());
  return real_pthread_detach(handle);
}

WG_EXPORT int thrd_detach(thrd_t handle) {
  Detaching(handle, ThisCaller());
  return real_thrd_detach(handle);
}

// The name must outlive the thread, and /proc's copy does not.
WG_EXPORT int pthread_setname_np(pthread_t handle, const char* name) {
  const int result = real_pthread_setname_np(handle, name);
  const Recording recording;
  if (ThreadSlot* slot = recording && result == 0 ? FindSlot(handle) : nullptr) {
    auto& copy = slot->shared.thread.name;
    for (size_t i = 0; i < sizeof(copy) && (copy[i] = name[i]) != '\0';) ++i;
  }
  return result;
}

}  // namespace waitgraph::shim
