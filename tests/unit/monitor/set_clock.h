// The clock of a fake machine, on which each look costs what the test says.
#pragma once

#include <functional>
#include <utility>

#include "libwaitgraph/monitor/clock.h"
#include "tests/unit/process/fake_machine.h"

namespace waitgraph::test {

class SetClock final : public Clock {
 public:
  explicit SetClock(FakeMachine& machine) : machine_(machine) {}

  Instant Now() const override { return machine_.Now(); }
  Duration CpuTime() const override { return cpu_time_ += cost_; }
  void Sleep(Duration duration) override {
    machine_.Advance(duration);
    if (during_sleep_) during_sleep_();
  }

  void SetCostOfALook(Duration cost) { cost_ = cost; }
  void DuringEachSleep(std::function<void()> action) { during_sleep_ = std::move(action); }

 private:
  FakeMachine& machine_;
  std::function<void()> during_sleep_;
  Duration cost_{};
  mutable Duration cpu_time_{};
};

}  // namespace waitgraph::test
