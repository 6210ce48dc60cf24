// POSIX semaphores and barriers.
#include <pthread.h>
#include <semaphore.h>

#include "interpose/core/bare_waits.h"
#include "interpose/platform/real.h"

WG_REAL(sem_wait);
WG_REAL(sem_timedwait);
WG_REAL(sem_clockwait);
WG_REAL(sem_post);
WG_REAL(pthread_barrier_wait);

namespace waitgraph::shim {
namespace {

template <typename Call>
int WaitOnSemaphore(sem_t* semaphore, int mode, const Caller& caller, Call call) {
  return static_cast<int>(
      WaitForWake(ObjectAt(semaphore, ledger::Kind::kSemaphore, mode), caller, call));
}

}  // namespace

WG_EXPORT int sem_wait(sem_t* semaphore) {
  return WaitOnSemaphore(semaphore, 0, ThisCaller(), [=] { return real_sem_wait(semaphore); });
}

WG_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  return WaitOnSemaphore(semaphore, ledger::kGivesUp, ThisCaller(),
                         [=] { return real_sem_timedwait(semaphore, deadline); });
}

WG_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  return WaitOnSemaphore(semaphore, ledger::kGivesUp, ThisCaller(),
                         [=] { return real_sem_clockwait(semaphore, clock, deadline); });
}

WG_EXPORT int sem_post(sem_t* semaphore) {
  RecordWake(semaphore, ThisCaller());
  return real_sem_post(semaphore);
}

WG_EXPORT int pthread_barrier_wait(pthread_barrier_t* barrier) {
  return WaitIn({.object = ObjectAt(barrier, ledger::Kind::kBarrier)}, ThisCaller(),
                [=] { return real_pthread_barrier_wait(barrier); });
}

}  // namespace waitgraph::shim
