// The hang that most libraries allow: a call under a lock waits for a callback that needs the lock.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include "tests/scenarios/programs/scenario.h"

inline pthread_mutex_t state_mu = PTHREAD_MUTEX_INITIALIZER;
inline std::atomic<bool> is_in_callback;

// So that the process never stands still as a whole.
inline void StartHeartbeat() {
  std::thread([] {
    NameThread("heartbeat");
    for (;;) usleep(200'000);
  }).detach();
}

inline void AwaitCallback() {
  while (!is_in_callback) Pause();
}

inline void HoldState() {
  StartHeartbeat();
  pthread_mutex_lock(&state_mu);
}

VISIBLE inline void UpdateState() {
  is_in_callback = true;
  pthread_mutex_lock(&state_mu);
  pthread_mutex_unlock(&state_mu);
}

// Work that needs nothing of the caller, and merely takes longer than any test.
VISIBLE inline void WorkSlowly() {
  is_in_callback = true;
  for (;;) usleep(100'000);
}
