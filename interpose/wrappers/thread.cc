// Creating, naming, joining and detaching threads, for pthreads and C11.
#include <pthread.h>
#include <threads.h>

#include "interpose/core/threads.h"
#include "interpose/evidence/awaited.h"
#include "interpose/platform/real.h"
#include "interpose/platform/text.h"

WG_REAL(pthread_create);
WG_REAL(pthread_join);
WG_REAL(pthread_tryjoin_np);
WG_REAL(pthread_timedjoin_np);
WG_REAL(pthread_clockjoin_np);
WG_REAL(pthread_detach);
WG_REAL(pthread_setname_np);
WG_REAL_SYMBOL(pthread_exit, void(void*), "pthread_exit", nullptr);
WG_REAL_SYMBOL(thrd_exit, void(int), "thrd_exit", nullptr);
WG_REAL_SYMBOL(at_thread_exit, int(void (*)(void*), void*, void*), "__cxa_thread_atexit_impl",
               nullptr);
WG_REAL(thrd_create);
WG_REAL(thrd_join);
WG_REAL(thrd_detach);

namespace waitgraph::shim {

WG_EXPORT int pthread_create(pthread_t* handle, const pthread_attr_t* attributes,
                             void* (*routine)(void*), void* argument) {
  const Caller caller = ThisCaller();
  const PointOnLeaving created(PointKind::kCreated, 0, caller);
  if (const Recording recording; recording) SettleWait(recording);
  ThreadSlot* slot = PrepareThread(attributes, reinterpret_cast<void*>(routine), argument, caller);
  if (slot == nullptr) return real_pthread_create(handle, attributes, routine, argument);
  return FinishCreation(*slot, real_pthread_create(handle, attributes, StartThread<void*>, slot),
                        handle);
}

WG_EXPORT int thrd_create(thrd_t* handle, thrd_start_t routine, void* argument) {
  const Caller caller = ThisCaller();
  const PointOnLeaving created(PointKind::kCreated, 0, caller);
  if (const Recording recording; recording) SettleWait(recording);
  ThreadSlot* slot = PrepareThread(nullptr, reinterpret_cast<void*>(routine), argument, caller);
  if (slot == nullptr) return real_thrd_create(handle, routine, argument);
  return FinishCreation(*slot, real_thrd_create(handle, StartThread<int>, slot), handle);
}

WG_EXPORT void pthread_exit(void* result) {
  RecordExitCall();
  real_pthread_exit(result);
  __builtin_unreachable();
}

WG_EXPORT void thrd_exit(int result) {
  RecordExitCall();
  real_thrd_exit(result);
  __builtin_unreachable();
}

// It allocates and takes the loader's lock, so the shim calls it only where the program does.
WG_EXPORT int AtThreadExit(void (*destructor)(void*), void* object,
                           void* library) asm("__cxa_thread_atexit_impl");
int AtThreadExit(void (*destructor)(void*), void* object, void* library) {
  if (NeedsExitDestructor()) real_at_thread_exit(RunExitDestructor, nullptr, &fork_page);
  return real_at_thread_exit(destructor, object, library);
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

WG_EXPORT_IF_PRESENT int pthread_clockjoin_np(pthread_t handle, void** result, clockid_t clock,
                                              const timespec* deadline) {
  return Join(handle, ledger::kGivesUp, ThisCaller(),
              [=] { return real_pthread_clockjoin_np(handle, result, clock, deadline); });
}

WG_EXPORT int thrd_join(thrd_t handle, int* result) {
  return Join(handle, 0, ThisCaller(), [=] { return real_thrd_join(handle, result); });
}

WG_EXPORT int pthread_detach(pthread_t handle) {
  RecordDetach(handle, ThisCaller());
  return real_pthread_detach(handle);
}

WG_EXPORT int thrd_detach(thrd_t handle) {
  RecordDetach(handle, ThisCaller());
  return real_thrd_detach(handle);
}

// The name must outlive the thread, and /proc's copy does not.
WG_EXPORT int pthread_setname_np(pthread_t handle, const char* name) {
  const int result = real_pthread_setname_np(handle, name);
  const Recording recording;
  if (ThreadSlot* slot = recording && result == 0 ? FindSlot(handle) : nullptr) {
    CopyName(slot->shared.thread.name, name);
  }
  return result;
}

}  // namespace waitgraph::shim
