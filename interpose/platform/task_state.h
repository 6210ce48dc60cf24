// What the scheduler says of a thread or a process.
#pragma once

#include <cstdint>

namespace waitgraph::shim {

// The letter that ps shows, or 0 if /proc cannot be read.
char StateOfTask(int32_t id);

// It has work to do, though it may be waiting for a processor or a page.
inline bool IsRunnable(int32_t id) {
  const char state = StateOfTask(id);
  return state == 'R' || state == 'D';
}

}  // namespace waitgraph::shim
