// What the condition variable wrappers share with the mutex wrappers.
#pragma once

#include <pthread.h>

#include "interpose/recorder/site.h"

namespace waitgraph::shim {

// Records a mutex that the thread has just taken. Needs an open Recording.
void AddMutexHold(pthread_mutex_t* mutex, int mode, const Caller& caller);

}  // namespace waitgraph::shim
