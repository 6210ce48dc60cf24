#include "libwaitgraph/monitor/steering/stillness.h"

#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {
namespace {

void AddSleeper(const ProcessView& process, const ThreadFacts& thread, const SystemCall& call,
                const StillnessQuestion& question, Stillness& stillness) {
  constexpr auto kTimeToReact = std::chrono::milliseconds(2);
  if (!MayTimeOut(call)) return;
  const std::chrono::microseconds left = MostTimeLeft(call, *process.memory());
  const bool ticks = thread.tid == process.facts().pid ? question.tickers == Tickers::kAll
                                                       : question.tickers != Tickers::kNone;
  if (AsFutexWait(call) && !ticks) {
    stillness.is_deadline_near |= left <= 2 * question.elapsed + kTimeToReact;
  } else {
    stillness.has_sleeper |= left <= question.horizon;
  }
}

void AddThreads(const ProcessView& process, const StillnessQuestion& question,
                Stillness& stillness) {
  for (const ThreadFacts& thread : process.threads()) {
    stillness.is_paused |= thread.state == RunState::kStopped;
    if (thread.state == RunState::kExited || question.held.contains(thread.inner_tid)) continue;
    stillness.sleeps += thread.sleeps + 1;
    if (thread.state == RunState::kSleeping && thread.call && process.memory() != nullptr) {
      AddSleeper(process, thread, *thread.call, question, stillness);
    } else {
      stillness.has_runner = true;
    }
  }
}

}  // namespace

Stillness LookForStillness(Machine& machine, const StillnessQuestion& question) {
  Stillness stillness;
  std::set<pid_t> seen;
  for (std::vector pending(question.families.begin(), question.families.end()); !pending.empty();) {
    const pid_t pid = pending.back();
    pending.pop_back();
    if (!seen.insert(pid).second) continue;
    const absl::StatusOr<std::unique_ptr<ProcessView>> process = machine.Look(pid);
    stillness.has_runner |= absl::IsUnavailable(process.status());
    if (!process.ok()) continue;
    AddThreads(**process, question, stillness);
    stillness.cpu_time += machine.CpuTimeOf(pid).value_or(std::chrono::nanoseconds());
    for (const pid_t child : machine.ChildrenOf(pid)) pending.push_back(child);
  }
  return stillness;
}

}  // namespace waitgraph
