// Decides when each held thread goes on. A hold lasts for microseconds if nothing else can move, so
// this has a thread of its own, beside the monitor's slow looks.
#pragma once

#include <array>
#include <atomic>
#include <thread>

#include "libwaitgraph/monitor/steering/shared_stage.h"
#include "libwaitgraph/monitor/steering/stillness.h"

namespace waitgraph {

// The rules, which a test can drive with a machine of its own.
class SeatKeeper {
 public:
  SeatKeeper(const SharedStage& stage, Machine& machine) : stage_(stage), machine_(machine) {}

  // Ends the holds that are due. Returns how soon to call it again, or null if no thread is held.
  std::optional<std::chrono::microseconds> TakeTurn();

 private:
  enum class End { kMet, kStandstill, kOutOfTime };

  struct Sitting {
    std::optional<Machine::Time> since;
    std::optional<Machine::Time> passed_at;
    std::optional<std::chrono::nanoseconds> first_cpu_time;
    Machine::Time::duration slept{};  // While no thread wanted a processor.
    // What the other threads have had of it. Waiting for a processor does not count, or a busy
    // machine would change the schedule.
    Machine::Time::duration used{};
    Machine::Time::duration in_all{};  // With the earlier sittings.
  };

  size_t exit_seat() const { return stage_.recipe().holds.size(); }
  std::vector<size_t> FindTaken();
  bool ReleaseThoseMet(const std::vector<size_t>& taken);
  StillnessQuestion QuestionFor(const std::vector<size_t>& taken) const;
  void CountTime(size_t seat, Machine::Time::duration step, const Stillness& stillness);
  std::chrono::milliseconds LimitOf(size_t seat) const;
  bool IsOutOfTime(size_t seat) const;
  void Release(size_t seat, End end);

  const SharedStage& stage_;
  Machine& machine_;
  Machine::Time now_;
  std::array<Sitting, stage::kMaxHolds + 1> sittings_;
  std::optional<uint64_t> sleeps_when_still_;
};

class Director {
 public:
  explicit Director(std::shared_ptr<SharedStage> stage);
  ~Director();
  Director(const Director&) = delete;
  Director& operator=(const Director&) = delete;

 private:
  void Run();
  void ResolveNewModules();

  std::shared_ptr<SharedStage> stage_;
  size_t resolved_modules_ = 0;
  uint32_t places_with_code_ = 0;
  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

}  // namespace waitgraph
