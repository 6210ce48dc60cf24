// These programs are ordered by nothing but time, as the ones that `provoke` is for are.
#pragma once

#include "tests/scenarios/programs/scenario.h"

// Long enough that another thread has finished its step, unless that is held.
inline void Dawdle(int steps = 1) {
  std::this_thread::sleep_for(steps * std::chrono::milliseconds(20));
}
