// The registers and stack of a live thread, taken together.
#pragma once

#include <sys/user.h>

#include <optional>
#include <vector>

#include "libwaitgraph/process/target.h"

namespace waitgraph {

struct ThreadSample {
  Registers registers;
  std::vector<std::byte> stack;  // From the stack pointer.
};

Registers RegistersFrom(const user_regs_struct& kernel);

// Never stops the thread, so it has only the stack pointer and pc. Null if the thread runs, or woke
// while its stack was being copied.
std::optional<ThreadSample> SampleSleepingThread(Target& target, pid_t tid);

// Stops the thread for as long as it takes to copy its registers and stack. Null if a stop could
// change what the thread does, or if it cannot be had promptly.
std::optional<ThreadSample> SampleByStopping(Target& target, const ThreadState& thread);

}  // namespace waitgraph
