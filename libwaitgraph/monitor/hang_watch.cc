#include "libwaitgraph/monitor/hang_watch.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/capture/capture.h"

namespace waitgraph {
namespace {

Targets TargetsOf(const Capture& capture, const Finding& finding) {
  std::set<ProcessId> processes;
  for (const Fact& fact : finding.facts)
    processes.insert(capture.snapshot.actors[fact.actor].process);
  Targets targets;
  for (const ProcessId process : processes) {
    if (const auto& target = capture.targets[Index(process)]) targets.push_back(target);
  }
  return targets;
}

}  // namespace

std::vector<pid_t> HangWatch::Look() {
  look_before_ = std::exchange(latest_look_, clock_.Now());
  const Duration cpu_before = clock_.CpuTime();
  const Database::Sessions sessions = database_.Recent();
  const Survey survey = SurveyHangs(tree_.Sample(), sessions.get());
  const Duration cost = clock_.CpuTime() - cpu_before;
  const Snapshot& snapshot = survey.capture.snapshot;

  std::vector<pid_t> condemned;
  Hangs unseen = std::exchange(hangs_, {});
  for (const Finding& finding : survey.hangs) {
    const std::string occurrence = OccurrenceOf(snapshot, finding);
    hangs_.insert(unseen.extract(occurrence));
    auto& [hang, waiters] =
        hangs_.try_emplace(occurrence, Followed{Hang(finding.confidence, clock_.Now())})
            .first->second;
    const bool seems_hopeless = IsHopeless(snapshot, finding);
    if (!hang.NeedsCheck(seems_hopeless, clock_.Now())) continue;
    const HangCheck check = CheckAndReport(survey.capture, finding, sessions.get(), seems_hopeless);
    hang.Advance(check, clock_.Now());
    if (check != HangCheck::kCanEnd) waiters = Waiters(survey.capture, finding);
    if (hang.state() == HangState::kCondemned)
      std::ranges::copy(waiters.Pids(), std::back_inserter(condemned));
  }
  DropDissolved(unseen, snapshot);

  const bool is_undecided =
      database_.Follow(snapshot) ||
      std::ranges::any_of(hangs_, [](const auto& each) { return each.second.hang.IsUndecided(); });
  schedule_.Record({.cost = cost, .saw_hang = !survey.hangs.empty(), .is_undecided = is_undecided});
  return condemned;
}

HangCheck HangWatch::CheckAndReport(const Capture& capture, const Finding& finding,
                                    const DatabaseSessions* sessions, bool seems_hopeless) {
  const std::string occurrence = OccurrenceOf(capture.snapshot, finding);
  std::optional<Report> report =
      pipeline_.Hang(TargetsOf(capture, finding), sessions, occurrence, seems_hopeless);
  if (!report) return HangCheck::kCanEnd;
  const bool is_suppressed = std::ranges::all_of(report->findings, [&](const Finding& each) {
    return triage_.Suppresses(report->snapshot, each);
  });
  reporter_.Propose(occurrence, *std::move(report));
  if (!seems_hopeless) return HangCheck::kStands;
  reporter_.Keep(occurrence);
  return is_suppressed || finding.time_left_ms ? HangCheck::kExcused : HangCheck::kHopeless;
}

void HangWatch::DropDissolved(const Hangs& unseen, const Snapshot& snapshot) {
  for (const auto& [occurrence, followed] : unseen) {
    if (followed.waiters.HaveNotMoved(snapshot)) {
      hangs_.emplace(occurrence, followed);
    } else if (followed.hang.IsSuspicion()) {
      reporter_.Withdraw(occurrence);
    }
  }
}

std::vector<pid_t> HangWatch::LookAtTimeout(std::chrono::duration<double> limit) {
  constexpr auto kSettlingGap = std::chrono::milliseconds(100);
  const Database::Sessions sessions = database_.Fresh();
  tree_.Sample();
  clock_.Sleep(kSettlingGap);
  const Targets targets = tree_.Sample();

  std::set<std::string> reported;
  for (const auto& [occurrence, followed] : hangs_) {
    if (followed.hang.IsReported()) reported.insert(occurrence);
  }
  auto [report, still_standing] = pipeline_.Timeout(targets, sessions.get(), limit, reported);
  database_.NoteUnknownSessions(report.snapshot);
  for (const std::string& occurrence : still_standing) {
    reporter_.Keep(occurrence);
    hangs_.erase(occurrence);
  }
  CloseSuspicions();
  if (!report.findings.empty()) {
    reporter_.Propose("timeout", std::move(report));
    reporter_.Keep("timeout");
  }
  std::vector<pid_t> pids;
  for (const std::shared_ptr<Target>& target : targets) pids.push_back(target->pid);
  return pids;
}

void HangWatch::CloseSuspicions(std::optional<pid_t> only_of) {
  std::erase_if(hangs_, [&](const auto& entry) {
    const auto& [occurrence, followed] = entry;
    const bool is_involved = !only_of || std::ranges::count(followed.waiters.Pids(), *only_of) > 0;
    if (!followed.hang.IsSuspicion() || !is_involved) return false;
    if (followed.waiters.AreStillRecorded(tree_)) {
      reporter_.Keep(occurrence);
    } else {
      reporter_.Withdraw(occurrence);
    }
    return true;
  });
}

// A wait counts at the second look that shows it, and a declared one only at a certain age.
bool HangWatch::HasJudged(Instant since) const {
  return look_before_ >= since + std::chrono::microseconds(kSettledClaimUs) &&
         std::ranges::none_of(hangs_, [](const auto& each) {
           return each.second.hang.state() == HangState::kSighted;
         });
}

}  // namespace waitgraph
