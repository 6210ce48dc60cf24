#include "libwaitgraph/monitor/last_look.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "libwaitgraph/report/blind_spots.h"

namespace waitgraph {
namespace {

// How long a look can pass for the last.
constexpr auto kFreshness = std::chrono::seconds(2);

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

// Only a signal ends a frozen process. Which one may not be known, and then it is the usual one.
std::optional<BlindSpot> GapIfKilled(const Target& frozen, std::optional<int> status) {
  if (status && !WIFSIGNALED(*status)) return std::nullopt;
  const int signal = status ? WTERMSIG(*status) : SIGTERM;
  if (frozen.Catches(signal)) return std::nullopt;
  return BlindSpot{.kind = BlindSpotKind::kKilledWhileBlocked,
                   .name = frozen.name,
                   .detail = status ? NameOfSignal(signal) : ""};
}

}  // namespace

std::string NameOfSignal(int signal) {
  return fmt::format("signal {} ({})", signal, strsignal(signal));
}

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

void LastLook::Remember(const ProcessHandle& process, std::shared_ptr<Target> last_waits) {
  std::optional<BlindSpot> gap;
  if (process.HasExited() && !tree_.WasOpenToInput(process.pid()) && HasLongBeenFrozen(last_waits))
    gap = GapIfKilled(*last_waits, process.ExitStatus());
  dead_.push_back({std::move(last_waits), clock_.Now(), std::move(gap)});
}

void LastLook::ForgetOld() { ForgetUpTo(clock_.Now() - kFreshness); }

void LastLook::ForgetAll() { ForgetUpTo(Instant::max()); }

void LastLook::ForgetUpTo(Instant limit) {
  std::erase_if(dead_, [&](const Dead& dead) {
    if (dead.since > limit) return false;
    if (dead.gap && !PidsWithAHang(reporter_.Merged()).contains(dead.target->pid)) {
      reporter_.Note(*dead.gap, /*printed=*/false);
      killed_.insert(*dead.gap);
    }
    return true;
  });
}

void LastLook::SayWhoWasKilled() const {
  for (const BlindSpot& gap : killed_) Say("note: " + DescribeBlindSpot(gap));
}

bool LastLook::HasFreshLook() const {
  return live_ && looked_at_ && clock_.Now() - *looked_at_ <= kFreshness;
}

bool LastLook::HasSeenHangIn(pid_t pid) const {
  return HasFreshLook() && PidsWithAHang(*live_).contains(pid);
}

bool LastLook::ReportWhatStood(int signal, bool has_succeeded) {
  if (signal != 0 && !IsEndingSignal(signal)) return false;
  bool has_anything_stood = false;
  for (Report& report : Take(signal == 0 ? SIGTERM : signal)) {
    has_anything_stood |= !report.findings.empty();
    if (has_succeeded) continue;
    reporter_.Propose("last look", std::move(report));
    reporter_.Keep("last look");
  }
  return has_anything_stood;
}

std::vector<Report> LastLook::Take(int signal) {
  std::vector<Report> reports;
  std::set<pid_t> seen_alive;
  if (HasFreshLook()) {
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
  return pipeline_.WhatStood(targets);
}

}  // namespace waitgraph
