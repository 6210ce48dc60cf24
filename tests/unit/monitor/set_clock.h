// The clock of a fake machine, on which each look costs what the test says.
#pragma once

#include "libwaitgraph/monitor/clock.h"
#include "tests/unit/process/fake_machine.h"

namespace waitgraph::test {

class SetClock final : public Clock {
 public:
  explicit SetClock(FakeMachine& machine) : machine_(machine) {}

  Instant Now() const override { return machine_.Now(); }
  Duration CpuTime() const override { return cpu_time_ += cost_; }
  void Sleep(Duration duration) override { machine_.Advance(duration); }

  void SetCostOfALook(Duration cost) { cost_ = cost; }

 private:
  FakeMachine& machine_;
  Duration cost_{};
  mutable Duration cpu_time_{};
};

}  // namespace waitgraph::test
