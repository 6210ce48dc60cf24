// Whether anything would be gained by holding some threads for longer.
#pragma once

#include <chrono>
#include <set>

#include "libwaitgraph/model/recipe.h"
#include "libwaitgraph/process/machine.h"

namespace waitgraph {

struct StillnessQuestion {
  std::set<pid_t> families;  // Each with its descendants.
  std::set<pid_t> held;      // Threads.
  std::chrono::microseconds elapsed{};
  std::chrono::microseconds horizon{};  // A longer sleep is as good as a wait with no end.
  Tickers tickers = Tickers::kNone;
};

struct Stillness {
  bool has_runner = false;
  bool has_sleeper = false;  // It will go on by itself.
  bool is_paused = false;    // As by a debugger.
  bool is_deadline_near = false;
  uint64_t sleeps = 0;  // It is the same at two looks only if no thread has run between them.
  std::chrono::nanoseconds cpu_time{};

  bool IsStill() const { return !has_runner && !has_sleeper && !is_paused; }
};

Stillness LookForStillness(Machine& machine, const StillnessQuestion& question);

}  // namespace waitgraph
