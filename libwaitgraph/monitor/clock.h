// Time as the monitor's decisions see it, so that a test can set it.
#pragma once

#include <chrono>

namespace waitgraph {

using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

class Clock {
 public:
  virtual ~Clock() = default;

  virtual Instant Now() const = 0;

  // What the calling thread has used.
  virtual Duration CpuTime() const = 0;

  virtual void Sleep(Duration duration) = 0;
};

class SteadyClock final : public Clock {
 public:
  Instant Now() const override;
  Duration CpuTime() const override;
  void Sleep(Duration duration) override;
};

}  // namespace waitgraph
