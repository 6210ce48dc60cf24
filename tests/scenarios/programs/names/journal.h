#pragma once

#include <pthread.h>

struct Journal {
  virtual ~Journal();

  long entries = 0;
  pthread_mutex_t append_mu = PTHREAD_MUTEX_INITIALIZER;
};

extern pthread_mutex_t gates[2][3];
