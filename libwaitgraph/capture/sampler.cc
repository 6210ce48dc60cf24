#include "libwaitgraph/capture/sampler.h"

namespace waitgraph {

absl::StatusOr<std::shared_ptr<Target>> Sampler::Look(pid_t pid,
                                                      const std::optional<Ledger>& ledger) {
  absl::StatusOr<std::unique_ptr<ProcessView>> view = machine_.Look(pid);
  if (!view.ok()) return view.status();
  auto target = std::make_shared<Target>(*std::move(view), ledger);
  CompareWithLastLook(*target);
  return target;
}

void Sampler::CompareWithLastLook(Target& target) {
  const Machine::Time now = machine_.Now();
  const uint64_t now_ms = Microseconds(now) / 1000;
  const Observations before = std::exchange(processes_[target.pid], {});
  Observations& after = processes_[target.pid];
  for (ThreadState& thread : target.threads) {
    if (thread.state == RunState::kExited) continue;
    Observation seen{WaitToken(thread), thread.sleeps, now};
    const ledger::Wait* recorded = RecordedWait(thread);
    if (const auto last = before.find(thread.tid); last != before.end()) {
      thread.has_woken = last->second.sleeps != seen.sleeps;
      // The ledger numbers its waits. The kernel does not, so there the thread must not have run.
      thread.is_settled = seen.token != 0 && seen.token == last->second.token &&
                          (recorded != nullptr || !thread.has_woken);
      if (thread.is_settled) seen.since = last->second.since;
    }
    if (recorded != nullptr && recorded->since_ms <= now_ms) {
      thread.waited_ms = now_ms - recorded->since_ms;
    } else if (thread.is_settled) {
      thread.waited_ms = (Microseconds(now) - Microseconds(seen.since)) / 1000;
    }
    after[thread.tid] = seen;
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
