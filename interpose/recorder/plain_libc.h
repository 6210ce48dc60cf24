// Shortcuts that are valid only where the next definition of the lock functions is glibc's own.
#pragma once

#include <pthread.h>

#include "interpose/recorder/sys.h"

namespace waitgraph::shim {

// False behind a sanitizer, which must see each lock call as the program made it, and with a glibc
// whose mutexes do not work as TryLockDirectly assumes.
extern bool has_plain_libc;

// Sets it, by watching what the real functions do to a mutex.
void ProbeLibc();

// What glibc does to take a free mutex of the default type. Doing it here saves a call.
WG_INLINE bool TryLockDirectly(pthread_mutex_t* mutex, int32_t tid) {
  if (!CompareAndSwap(mutex->__data.__lock, 0, 1)) return false;
  mutex->__data.__owner = tid;
  ++mutex->__data.__nusers;
  return true;
}

}  // namespace waitgraph::shim
