// Built twice, with the same code at the same offsets under two names.
#include <pthread.h>

int TAKE(pthread_mutex_t* mutex) { return pthread_mutex_lock(mutex) == 0; }
