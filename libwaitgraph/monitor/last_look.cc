#include "libwaitgraph/monitor/last_look.h"

#include <algorithm>
#include <csignal>
#include <set>

#include "libwaitgraph/analysis/hangs/stalls.h"
#include "libwaitgraph/analysis/hangs/stuck.h"

namespace waitgraph {
namespace {

// How long a wait must have lasted: for a proof or a frozen process, and for thinner evidence.
constexpr uint64_t kLastingMs = 100;
constexpr uint64_t kSuspiciousMs = 1000;

// How long a look can pass for the last.
constexpr auto kFreshness = std::chrono::seconds(2);

Capture CaptureWaitsOlderThan(const Targets& targets, uint64_t milliseconds) {
  for (const std::shared_ptr<Target>& target : targets) {
    for (ThreadState& thread : target->threads)
      thread.is_settled &= thread.waited_ms.value_or(0) >= milliseconds;
  }
  return BuildCapture(targets, {.objects = true});
}

bool RestsOnThinEvidence(const Snapshot& snapshot) {
  const std::vector<Finding> stuck = FindStuck(snapshot);
  if (!stuck.empty()) {
    return std::ranges::any_of(
        stuck, [](const Finding& each) { return each.confidence != Confidence::kProven; });
  }
  const std::optional<Finding> stall = FindStall(snapshot);
  return stall && stall->rule != Rule::kFrozenProcess;
}

std::set<pid_t> PidsWithAHang(const Report& report) {
  std::set<pid_t> pids;
  for (const Finding& finding : report.findings) {
    for (const ActorId id : finding.culprits) {
      const Actor& actor = report.snapshot.actors[id];
      if (actor.is_settled) pids.insert(report.snapshot.processes[actor.process].pid);
    }
  }
  return pids;
}

}  // namespace

bool IsEndingSignal(int signal) {
  return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT ||
         signal == SIGKILL;
}

void LastLook::LookBefore(int signal) {
  if (looked_at_ && clock_.Now() - *looked_at_ < kFreshness / 2) return;
  const auto handles = [&](const std::shared_ptr<Target>& each) { return each->Catches(signal); };
  live_.reset();
  if (std::ranges::all_of(tree_.Sample(), handles)) return;
  clock_.Sleep(std::chrono::milliseconds(kLastingMs));
  live_ = Examine(tree_.Sample(), signal);
  looked_at_ = clock_.Now();
  if (live_) reporter_.WriteDraftWith(*live_);
}

void LastLook::Remember(const WatchedProcess& process) {
  const std::vector<SlotGlance> slots = process.ledger().Glance();
  if (std::ranges::all_of(slots, [](const SlotGlance& slot) { return slot.wait_token == 0; }))
    return;
  dead_.push_back({tree_.ReadLedgerAlone(process), clock_.Now()});
}

void LastLook::ForgetOld() {
  std::erase_if(dead_, [&](const Dead& dead) { return clock_.Now() - dead.since > kFreshness; });
}

bool LastLook::HasSeenHangIn(pid_t pid) const {
  return live_ && looked_at_ && clock_.Now() - *looked_at_ <= kFreshness &&
         PidsWithAHang(*live_).contains(pid);
}

std::vector<Report> LastLook::Take(int signal) {
  std::vector<Report> reports;
  std::set<pid_t> seen_alive;
  if (live_ && looked_at_ && clock_.Now() - *looked_at_ <= kFreshness) {
    for (const Process& process : live_->snapshot.processes.rows) seen_alive.insert(process.pid);
    reports.push_back(*std::move(live_));
  }
  live_.reset();
  Targets targets;
  for (Dead& dead : std::exchange(dead_, {})) {
    if (!seen_alive.contains(dead.target->pid)) targets.push_back(std::move(dead.target));
  }
  if (std::optional<Report> report = Examine(std::move(targets), signal))
    reports.push_back(*std::move(report));
  return reports;
}

std::optional<Report> LastLook::Examine(Targets targets, int signal) {
  const std::set<pid_t> reported = PidsWithAHang(reporter_.Merged());
  std::erase_if(targets, [&](const std::shared_ptr<Target>& target) {
    return (signal != SIGKILL && target->Catches(signal)) || reported.contains(target->pid);
  });
  Capture capture = CaptureWaitsOlderThan(targets, kLastingMs);
  const bool is_any_blocked =
      std::ranges::any_of(capture.snapshot.actors.rows, [](const Actor& it) {
        return it.is_settled && (it.activity == Activity::kBlocked || !it.waits.empty());
      });
  if (!is_any_blocked) return std::nullopt;
  if (RestsOnThinEvidence(capture.snapshot))
    capture = CaptureWaitsOlderThan(targets, kSuspiciousMs);
  return pipeline_.Dump(std::move(capture));
}

}  // namespace waitgraph
