#include "libwaitgraph/capture/sampler.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "libwaitgraph/capture/loops.h"
#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {
namespace {

// Each takes descriptors and locked memory while it is sampled.
constexpr size_t kMaxThreadsSampled = 64;

// A stop could cut short what libc is doing, unless that is just to spin.
bool IsHarmlessToStopAt(Target& target, Address pc) {
  const Module* module = target.symbolizer().ModuleAt(pc);
  const std::string& function = target.symbolizer().FunctionAt(pc);
  return module != nullptr &&
         (!target.runtimes->IsFoundation(module->path) || function.ends_with("sched_yield") ||
          function.ends_with("spin_lock"));
}

// It gives up as soon as the thread sleeps, or shows that it is not in a short loop.
std::vector<ThreadSample> SampleByStops(Target& target, ThreadState& thread,
                                        Machine::Time deadline) {
  constexpr uint64_t kStackOfALoop = 1024;
  Machine& machine = *target.view().machine();
  std::vector<ThreadSample> series;
  while (series.size() < kFewestSamples && machine.Now() < deadline) {
    std::optional<ThreadSample> sample = target.view().SampleByStopping(thread, false);
    const std::optional<ThreadFacts> after = machine.ReadThread(target.pid, thread.tid);
    // The stop itself counts as a sleep.
    if (!sample || !after || after->sleeps > thread.sleeps + 1) break;
    thread.sleeps = after->sleeps;
    series.push_back(*std::move(sample));
    const Registers& now = series.back().registers;
    const uint64_t moved = Raw(now.sp()) - Raw(series.front().registers.sp()) + kStackOfALoop;
    if (moved > 2 * kStackOfALoop || !IsHarmlessToStopAt(target, now.pc)) break;
    machine.Pause(std::chrono::milliseconds(1));
  }
  return series;
}

// Unwind tables are not exact at every instruction.
void DropSamplesWithoutCallers(Target& target, std::vector<ThreadSample>& series) {
  constexpr size_t kEnoughFrames = 32;
  std::vector<ThreadSample> whole = series;
  std::erase_if(whole, [&](const ThreadSample& sample) {
    const Backtrace trace =
        target.symbolizer().Unwind(sample.registers, *sample.stack, kEnoughFrames);
    return !trace.is_complete && trace.pcs.size() < kEnoughFrames;
  });
  if (2 * whole.size() >= series.size()) series = std::move(whole);
}

// Null if it is only between two sleeps.
std::optional<uint64_t> PlaceOfThread(const ThreadState& thread) {
  if (thread.state == RunState::kRunning)
    return thread.has_woken ? std::nullopt : std::optional<uint64_t>(0);
  return (thread.registers ? absl::HashOf(thread.registers->pc, thread.registers->sp()) : 0) | 1;
}

// An event loop's timer ticks once a millisecond at most, and a sleep has nothing but its timer.
bool IsBusy(const ThreadState& thread, uint64_t wakes, uint64_t elapsed_us) {
  constexpr uint64_t kFewestWakes = 8;
  constexpr uint64_t kLongestGapUs = 800;
  return wakes >= kFewestWakes && wakes * kLongestGapUs > elapsed_us &&
         !(thread.call && SystemCallName(thread.call->number).ends_with("sleep"));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Target>> Sampler::Look(pid_t pid,
                                                      const std::optional<Ledger>& ledger) {
  absl::StatusOr<std::unique_ptr<ProcessView>> view = machine_.Look(pid);
  if (!view.ok()) return view.status();
  auto target = std::make_shared<Target>(*std::move(view), ledger);
  CompareWithLastLook(*target);
  return target;
}

void Sampler::SampleLoops(Target& target, uint64_t min_ms, bool may_stop) {
  constexpr auto kTimeForStops = std::chrono::milliseconds(300);
  if (target.memory == nullptr) return;
  std::vector<ThreadState*> runners;
  std::vector<pid_t> tids;
  for (ThreadState& thread : target.threads) {
    if (thread.state != RunState::kRunning || thread.has_woken || thread.stood_ms < min_ms ||
        RecordedWait(thread) != nullptr || tids.size() == kMaxThreadsSampled) {
      continue;
    }
    runners.push_back(&thread);
    tids.push_back(thread.tid);
  }
  if (tids.empty()) return;
  std::vector<std::vector<ThreadSample>> all = target.view().SampleRunning(tids);
  const Machine::Time deadline = machine_.Now() + kTimeForStops;
  for (size_t i = 0; i < runners.size(); ++i) {
    ThreadState& thread = *runners[i];
    std::vector<ThreadSample>& series = all[i];
    Observation& seen = processes_[target.pid][thread.tid];
    if (series.size() < kFewestSamples && may_stop) {
      series = SampleByStops(target, thread, deadline);
      seen.sleeps = thread.sleeps;
    }
    if (!KeepsToOneLoop(series)) series.clear();
    DropSamplesWithoutCallers(target, series);
    const std::vector<ThreadSample> earlier = std::exchange(seen.loop, series);
    if (earlier.empty() || !HasMovedOn(earlier, series)) thread.samples = std::move(series);
  }
}

void Sampler::CompareWithLastLook(Target& target) {
  const Machine::Time now = machine_.Now();
  const uint64_t now_ms = Microseconds(now) / 1000;
  Observations before = std::exchange(processes_[target.pid], {});
  Observations& after = processes_[target.pid];
  for (ThreadState& thread : target.threads) {
    if (thread.state == RunState::kExited) continue;
    Observation seen{WaitToken(thread), thread.sleeps, now};
    seen.place = PlaceOfThread(thread).value_or(0);
    seen.in_place_since = now;
    seen.at = now;
    const ledger::Wait* recorded = RecordedWait(thread);
    if (const auto last = before.find(thread.tid); last != before.end()) {
      thread.has_woken = last->second.sleeps != seen.sleeps;
      thread.is_busy = IsBusy(thread, seen.sleeps - last->second.sleeps,
                              Microseconds(now) - Microseconds(last->second.at));
      // The ledger numbers its waits. The kernel does not, so there the thread must not have run.
      thread.is_settled = seen.token != 0 && seen.token == last->second.token &&
                          (recorded != nullptr || !thread.has_woken);
      if (thread.is_settled) seen.since = last->second.since;
      seen.place = PlaceOfThread(thread).value_or(last->second.place);
      if (seen.place == last->second.place && (seen.place != 0 || !thread.has_woken)) {
        seen.in_place_since = last->second.in_place_since;
        seen.loop = std::move(last->second.loop);
        thread.stood_ms = (Microseconds(now) - Microseconds(seen.in_place_since)) / 1000;
      }
    }
    if (recorded != nullptr && recorded->since_ms <= now_ms) {
      thread.waited_ms = now_ms - recorded->since_ms;
    } else if (thread.is_settled) {
      thread.waited_ms = (Microseconds(now) - Microseconds(seen.since)) / 1000;
    }
    after[thread.tid] = std::move(seen);
  }
}

BlindSpot WhyUnread(const Target& target) {
  const std::vector<BlindSpot>& gaps = target.view().gaps();
  return gaps.empty() ? BlindSpot{.kind = BlindSpotKind::kAccessDenied, .pid = target.pid}
                      : gaps.front();
}

BlindSpot WhyUnread(pid_t pid, const absl::Status& failure) {
  return {.kind = BlindSpotKind::kUnreadableProcFile,
          .pid = pid,
          .path = "status",
          .detail = std::string(failure.message())};
}

}  // namespace waitgraph
