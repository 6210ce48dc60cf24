// POSIX semaphores and barriers.
#include <pthread.h>
#include <semaphore.h>

#include "interpose/core/bare_waits.h"
#include "interpose/evidence/channels.h"
#include "interpose/evidence/signallers.h"
#include "interpose/platform/real.h"

WG_REAL(sem_init);
WG_REAL(sem_destroy);
WG_REAL(sem_wait);
WG_REAL(sem_trywait);
WG_REAL(sem_timedwait);
WG_REAL(sem_clockwait);
WG_REAL(sem_post);
WG_REAL(pthread_barrier_init);
WG_REAL(pthread_barrier_destroy);
WG_REAL(pthread_barrier_wait);

namespace waitgraph::shim {
namespace {

template <typename Call>
int WaitOnSemaphore(sem_t* semaphore, int mode, const Caller& caller, Call call) {
  const long result =
      WaitForWake(ObjectAt(semaphore, ledger::Kind::kSemaphore, mode), caller, call);
  if (result == 0) NoteSemaphoreTaken(AsWord(semaphore));
  return static_cast<int>(result);
}

void Close(const void* object) {
  const Recording recording;
  if (!recording) return;
  CloseChannel(recording, AsWord(object));
  ForgetSignallers(recording, AsWord(object));
}

}  // namespace

// What another process posts is not seen, so a shared one gets no channel.
WG_EXPORT int sem_init(sem_t* semaphore, int is_shared, unsigned value) {
  Close(semaphore);
  if (is_shared == 0) OpenSemaphore(AsWord(semaphore), value);
  return real_sem_init(semaphore, is_shared, value);
}

WG_EXPORT int sem_destroy(sem_t* semaphore) {
  Close(semaphore);
  return real_sem_destroy(semaphore);
}

WG_EXPORT int sem_trywait(sem_t* semaphore) {
  const int result = real_sem_trywait(semaphore);
  if (result == 0) NoteSemaphoreTaken(AsWord(semaphore));
  return result;
}

WG_EXPORT int sem_wait(sem_t* semaphore) {
  return WaitOnSemaphore(semaphore, 0, ThisCaller(), [=] { return real_sem_wait(semaphore); });
}

WG_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  return WaitOnSemaphore(semaphore, ledger::kGivesUp, ThisCaller(),
                         [=] { return real_sem_timedwait(semaphore, deadline); });
}

WG_EXPORT_IF_PRESENT int sem_clockwait(sem_t* semaphore, clockid_t clock,
                                       const timespec* deadline) {
  return WaitOnSemaphore(semaphore, ledger::kGivesUp, ThisCaller(),
                         [=] { return real_sem_clockwait(semaphore, clock, deadline); });
}

WG_EXPORT int sem_post(sem_t* semaphore) {
  return Wake(PointKind::kSignal, semaphore, ThisCaller(), [=] {
    if (libc::IsProcessShared(semaphore)) NoteSharedObject(semaphore);
    return real_sem_post(semaphore);
  });
}

WG_EXPORT int pthread_barrier_init(pthread_barrier_t* barrier,
                                   const pthread_barrierattr_t* attributes, unsigned count) {
  int sharing = PTHREAD_PROCESS_PRIVATE;
  if (attributes != nullptr) pthread_barrierattr_getpshared(attributes, &sharing);
  Close(barrier);
  if (sharing == PTHREAD_PROCESS_PRIVATE) OpenBarrier(AsWord(barrier), count);
  return real_pthread_barrier_init(barrier, attributes, count);
}

WG_EXPORT int pthread_barrier_destroy(pthread_barrier_t* barrier) {
  Close(barrier);
  return real_pthread_barrier_destroy(barrier);
}

WG_EXPORT int pthread_barrier_wait(pthread_barrier_t* barrier) {
  const Ticket ticket = ArriveAtBarrier(AsWord(barrier));
  const int result = WaitIn({.object = ObjectAt(barrier, ledger::Kind::kBarrier)}, ThisCaller(),
                            [=] { return real_pthread_barrier_wait(barrier); });
  LeaveBarrier(ticket);
  return result;
}

}  // namespace waitgraph::shim
