#include "libwaitgraph/provoke/crashes.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/monitor/last_look.h"
#include "libwaitgraph/provoke/refinement.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

struct FatalSignal {
  int signal;
  std::string_view in_ctest;
};

constexpr FatalSignal kFatalSignals[] = {{SIGSEGV, "***Exception: SegFault"},
                                         {SIGBUS, "Bus error***Exception"},
                                         {SIGILL, "***Exception: Illegal"},
                                         {SIGFPE, "***Exception: Numerical"},
                                         {SIGABRT, "Subprocess aborted***Exception"}};

// What the runtimes say before they abort, and no test's own assertion does.
constexpr std::string_view kSignsOfCorruption[] = {"free(): ",
                                                   "malloc(): ",
                                                   "double free or corruption",
                                                   "pure virtual method called",
                                                   "Fatal glibc error",
                                                   "pthread_mutex_lock.c:",
                                                   "ERROR: AddressSanitizer"};

// A shell or CTest may stand between us and the process that died.
int FatalSignalOf(const TrialResult& result) {
  constexpr int kShellsOffset = 128;
  for (const auto& [signal, in_ctest] : kFatalSignals) {
    const bool is_status = WIFSIGNALED(result.status)
                               ? WTERMSIG(result.status) == signal
                               : WEXITSTATUS(result.status) == kShellsOffset + signal;
    if (is_status || Contains(result.out, in_ctest)) return signal;
  }
  return 0;
}

Report CrashReport(const Profile& profile, std::string text, std::string_view program) {
  Report report;
  Finding& crash =
      report.findings.emplace_back(NewFinding(Rule::kCrashUnderSteering, Confidence::kProven));
  crash.particulars.text = std::move(text);
  if (const Passage* held = LastHeldPassage(profile)) {
    Snapshot& snapshot = report.snapshot;
    const Traveller& thread = profile.threads[held->thread];
    const ProcessId process = snapshot.processes.Add({thread.pid, std::string(program)});
    const ActorId actor = snapshot.actors.Add(
        {.process = process, .tid = thread.tid, .name = thread.is_main() ? "main" : thread.name});
    crash.culprits = {actor};
    crash.facts = {{Relation::kWasHeld, actor, {}, snapshot.stacks.Add(held->route->stack)}};
  }
  Conclude(report);
  return report;
}

}  // namespace

std::set<HoldPoint> TimeoutsIn(const Profile& profile) {
  std::set<HoldPoint> timeouts;
  for (const Passage& passage : profile.passages) {
    if (passage.route != nullptr && passage.route->point.kind == PointKind::kTimedOut)
      timeouts.insert(passage.route->point);
  }
  return timeouts;
}

bool HasMissedDeadline(const Profile& profile, const std::set<HoldPoint>& usual_timeouts) {
  return !std::ranges::includes(usual_timeouts, TimeoutsIn(profile));
}

void NoteCrash(TrialResult& result, const std::set<HoldPoint>& usual_timeouts,
               std::string_view program) {
  const bool has_error =
      std::ranges::count(result.report.findings, Severity::kError, &Finding::severity) > 0;
  // It may have been the monitor that died.
  const bool is_unfinished =
      std::ranges::count(result.report.snapshot.blind_spots, NameOf(BlindSpotKind::kUnfinished),
                         &BlindSpot::name) > 0;
  if (result.status == 0 || has_error || is_unfinished ||
      HasMissedDeadline(result.profile, usual_timeouts)) {
    return;
  }
  const int signal = FatalSignalOf(result);
  const bool is_corrupt = std::ranges::any_of(
      kSignsOfCorruption, [&](std::string_view sign) { return Contains(result.err, sign); });
  // A test that sleeps and then asserts has a deadline too.
  const bool may_be_late = signal == SIGABRT && result.profile.tally.has_outlasted_sleep;
  if (!is_corrupt && (signal == 0 || may_be_late)) return;
  result.report =
      CrashReport(result.profile, signal != 0 ? NameOfSignal(signal) : "a memory error", program);
}

}  // namespace waitgraph
