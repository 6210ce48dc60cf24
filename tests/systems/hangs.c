// One program that any system can build. It passes with status 7, deadlocks, reads behind a writer
// in a deadlock, or orphans a deadlock.
#define _GNU_SOURCE
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

// musl's plain mutex names no owner.
pthread_mutex_t ledger;
pthread_mutex_t audit;
pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static int uses_rwlock;
static pthread_barrier_t both_have_one;

__attribute__((noinline)) static void* Deposit(void* nothing) {
  if (uses_rwlock) pthread_rwlock_wrlock(&table);
  pthread_mutex_lock(&ledger);
  pthread_barrier_wait(&both_have_one);
  pthread_mutex_lock(&audit);
  return nothing;
}

__attribute__((noinline)) static void* Reconcile(void* nothing) {
  pthread_mutex_lock(&audit);
  pthread_barrier_wait(&both_have_one);
  if (uses_rwlock) pthread_rwlock_rdlock(&table);
  pthread_mutex_lock(&ledger);
  return nothing;
}

int main(int count, char** words) {
  const char* wish = count > 1 ? words[1] : "passes";
  if (strcmp(wish, "passes") == 0) return 7;
  if (strcmp(wish, "orphans") != 0) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  } else if (fork() != 0) {
    return 0;
  }
  uses_rwlock = strcmp(wish, "reads") == 0;
  pthread_mutexattr_t checked;
  pthread_mutexattr_init(&checked);
  pthread_mutexattr_settype(&checked, PTHREAD_MUTEX_ERRORCHECK);
  pthread_mutex_init(&ledger, &checked);
  pthread_mutex_init(&audit, &checked);
  pthread_barrier_init(&both_have_one, NULL, 2);
  pthread_t teller;
  pthread_t auditor;
  pthread_create(&teller, NULL, Deposit, NULL);
  pthread_create(&auditor, NULL, Reconcile, NULL);
  pthread_join(teller, NULL);
  return 1;
}
