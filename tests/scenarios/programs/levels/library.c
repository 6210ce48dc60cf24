// A library that takes its two locks in both orders. The tests install it in various places.
#include <pthread.h>
#include <stddef.h>

static pthread_mutex_t table_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t entry_mu = PTHREAD_MUTEX_INITIALIZER;

void Touch(void) {
  pthread_mutex_lock(&entry_mu);
  pthread_mutex_unlock(&entry_mu);
}

void Visit(void (*visit)(void)) {
  pthread_mutex_lock(&table_mu);
  (visit != NULL ? visit : Touch)();
  pthread_mutex_unlock(&table_mu);
}

void Evict(void) {
  pthread_mutex_lock(&entry_mu);
  pthread_mutex_lock(&table_mu);
  pthread_mutex_unlock(&table_mu);
  pthread_mutex_unlock(&entry_mu);
}

void LockTable(void) { pthread_mutex_lock(&table_mu); }
void UnlockTable(void) { pthread_mutex_unlock(&table_mu); }
