#include "libwaitgraph/process/sampler.h"

#include "libwaitgraph/process/procfs.h"

namespace waitgraph {
namespace {

using Clock = std::chrono::steady_clock;

uint64_t Milliseconds(Clock::duration duration) {
  return static_cast<uint64_t>(
      std::chrono::duration_cast<std::chrono::milliseconds>(duration).count());
}

}  // namespace

absl::StatusOr<std::shared_ptr<Target>> Sampler::Look(pid_t pid,
                                                      const std::optional<Ledger>& ledger) {
  absl::StatusOr<ProcessFacts> facts = ReadLiveProcess(pid);
  if (!facts.ok()) return facts.status();
  auto target = std::make_shared<Target>(*std::move(facts));
  if (ledger && (target->memory == nullptr || ledger->IsMappedIn(*target->memory))) {
    target->ledger = ledger;
  } else {
    target->ledger_problem = target->FindLedger();
  }
  target->ReadLedgerThreads();
  CompareWithLastLook(*target);
  return target;
}

void Sampler::CompareWithLastLook(Target& target) {
  const Clock::time_point now = Clock::now();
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
    if (recorded != nullptr && recorded->since_ms <= Milliseconds(now.time_since_epoch())) {
      thread.waited_ms = Milliseconds(now.time_since_epoch()) - recorded->since_ms;
    } else if (thread.is_settled) {
      thread.waited_ms = Milliseconds(now - seen.since);
    }
    after[thread.tid] = seen;
  }
}

}  // namespace waitgraph
