#include "libwaitgraph/monitor/hang_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/monitor/idlers.h"
#include "libwaitgraph/monitor/last_waits.h"

namespace waitgraph {
namespace {

// A signal keeps a waiter out of a look or two. For longer, its handler may have jumped away.
constexpr int kMaxMissedLooks = 3;

// A look that has checked hangs for this long lets the monitor see to its timeout and its signals.
constexpr auto kTimeForChecks = std::chrono::milliseconds(500);

bool CouldBeHealthy(const Snapshot& snapshot, const Finding& finding) {
  return finding.particulars.is_tentative && !IsHopeless(snapshot, finding);
}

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

bool HasThreadCaughtAwake(const std::shared_ptr<Target>& target) {
  return std::ranges::any_of(target->threads, [](const ThreadState& thread) {
    const bool has_just_slept = thread.has_woken || thread.stood_ms == 0;
    return thread.state == RunState::kRunning && has_just_slept && !thread.is_busy;
  });
}

}  // namespace

std::vector<pid_t> HangWatch::Look() {
  look_before_ = std::exchange(latest_look_, clock_.Now());
  const Duration lateness = schedule_.Lateness();
  const Duration cpu_before = clock_.CpuTime();
  const Database::Sessions sessions = database_.Recent();
  const Targets targets = departed_.With(tree_.Sample());
  Survey survey = SurveyHangs(targets, sessions.get());
  Duration cost = clock_.CpuTime() - cpu_before;
  cost += LookDeeperIfDue(targets, sessions.get(), survey);
  const Snapshot& snapshot = survey.capture.snapshot;

  Prospects prospects(survey.capture);
  Checks checks{sessions.get(), clock_.CpuTime() + kTimeForChecks};
  bool has_put_off = false;
  Hangs unseen = std::exchange(hangs_, {});
  for (const Finding& finding : survey.hangs) {
    const std::string occurrence = OccurrenceOf(snapshot, finding);
    hangs_.insert(unseen.extract(occurrence));
    const auto [entry, is_new] = hangs_.try_emplace(
        occurrence, Followed{.hang = Hang(finding.confidence, latest_look_, grace_),
                             .is_proven = finding.confidence == Confidence::kProven});
    Followed& followed = entry->second;
    Hang& hang = followed.hang;
    if (hang.IsReported() && !hang.IsSuspicion()) continue;
    const Prospect prospect = prospects.Of(finding);
    // Only the time between two looks that both show it standing counts.
    const bool is_paused = prospect == Prospect::kPaused;
    const bool has_stood = followed.missed_looks == 0 && !followed.was_paused && !is_paused;
    if (!is_new) hang.Postpone(has_stood ? lateness : latest_look_ - look_before_);
    followed.missed_looks = 0;
    followed.was_paused = is_paused;
    if (!CouldBeHealthy(snapshot, finding)) hang.Reconsider();
    if (!hang.NeedsCheck(prospect, latest_look_)) continue;
    const std::optional<HangCheck> check = Check(survey.capture, finding, hang, prospect, checks);
    has_put_off |= !check;
    if (check) Advance(followed, *check, survey.capture, finding);
  }
  DropDissolved(unseen, survey.capture);
  NoteGaps(survey.capture.targets);
  // A mere suspicion may be dismissed, or stand for ever, and must not keep a stall from counting.
  const bool has_verdict = std::ranges::any_of(hangs_, [](const auto& each) {
    const Hang& hang = each.second.hang;
    return hang.state() == HangState::kInGrace || (hang.IsReported() && !hang.IsSuspicion());
  });
  standstill_.Follow(survey.capture, has_verdict, latest_look_);
  // Ctrl-Z may as well come in the middle of a look.
  const Duration off_cpu = (clock_.Now() - latest_look_) - (clock_.CpuTime() - cpu_before);
  for (auto& [occurrence, followed] : hangs_) {
    followed.hang.Postpone(std::max(off_cpu, Duration::zero()));
  }

  const bool is_undecided =
      database_.Follow(snapshot) ||
      std::ranges::any_of(hangs_, [](const auto& each) { return each.second.hang.IsUndecided(); });
  const bool saw_hang = std::ranges::any_of(
      survey.hangs, [](const Finding& each) { return !each.particulars.is_tentative; });
  schedule_.Record({.cost = cost, .saw_hang = saw_hang, .is_undecided = is_undecided});
  // The end of one process may be the end of the run, and so of the hangs that are left.
  if (!has_put_off) return std::exchange(condemned_, {});
  schedule_.Alert();
  return {};
}

void HangWatch::Advance(Followed& followed, HangCheck check, const Capture& capture,
                        const Finding& finding) {
  followed.hang.Advance(check, latest_look_);
  if (check != HangCheck::kCanEnd) followed.waiters = Waiters(capture, finding);
  for (const pid_t pid : followed.waiters.Pids()) {
    if (followed.hang.IsReported()) with_reported_hang_.insert(pid);
    if (followed.hang.state() == HangState::kCondemned) condemned_.push_back(pid);
  }
}

Duration HangWatch::LookDeeperIfDue(const Targets& targets, const DatabaseSessions* sessions,
                                    Survey& survey) {
  const Duration cpu_before = clock_.CpuTime();
  std::erase_if(deep_hangs_, [&](const std::string& occurrence) {
    const auto followed = hangs_.find(occurrence);
    return followed == hangs_.end() || followed->second.hang.state() == HangState::kCondemned;
  });
  // One look may miss a hang, as when a holder is between two sleeps.
  deep_looks_to_come_ =
      deep_hangs_.empty() ? std::max(deep_looks_to_come_ - 1, 0) : kMaxMissedLooks;
  const bool is_following = deep_looks_to_come_ > 0;
  const DeepLooks::Due due = deep_looks_.Take(survey.capture);
  if (is_following || due.for_runners) tree_.SampleLoops(targets, kStandingMs, /*may_stop=*/false);
  const bool has_loop = std::ranges::any_of(targets, [](const std::shared_ptr<Target>& target) {
    return std::ranges::any_of(target->threads,
                               [](const ThreadState& each) { return !each.samples.empty(); });
  });
  if (is_following || due.for_sleepers || has_loop) {
    std::set<std::string> shallow;
    for (const Finding& hang : survey.hangs)
      shallow.insert(OccurrenceOf(survey.capture.snapshot, hang));
    survey = SurveyDeeply(targets, sessions);
    for (const Finding& hang : survey.hangs) {
      const std::string occurrence = OccurrenceOf(survey.capture.snapshot, hang);
      if (!shallow.contains(occurrence)) deep_hangs_.insert(occurrence);
    }
  }
  const Duration cost = clock_.CpuTime() - cpu_before;
  if (is_following || !deep_hangs_.empty()) return cost;
  deep_looks_.Charge(cost);
  return Duration::zero();
}

// Null if this look has no time left for one more.
Confirmation* HangWatch::ConfirmationOf(const Capture& capture, const Finding& finding,
                                        Checks& checks) {
  Targets targets = TargetsOf(capture, finding);
  for (std::shared_ptr<Target>& blamed : departed_.BlamedBy(capture.snapshot, finding)) {
    if (std::ranges::count(targets, blamed) == 0) targets.push_back(std::move(blamed));
  }
  const auto known = checks.confirmations.find(targets);
  if (known != checks.confirmations.end()) return &known->second;
  if (!checks.confirmations.empty() && clock_.CpuTime() >= checks.cpu_limit) return nullptr;
  Confirmation& confirmation =
      checks.confirmations.try_emplace(targets, pipeline_, targets, checks.sessions).first->second;
  NoteGapsOfCheck(confirmation.snapshot());
  return &confirmation;
}

std::optional<HangCheck> HangWatch::Check(const Capture& capture, const Finding& finding,
                                          const Hang& hang, Prospect prospect, Checks& checks) {
  // Only its stacks can show that such a wait is more than tentative.
  if (CouldBeHealthy(capture.snapshot, finding) && finding.rule != Rule::kWaitForOwnSignal)
    return HangCheck::kTentative;
  Confirmation* confirmation = ConfirmationOf(capture, finding, checks);
  if (confirmation == nullptr) return std::nullopt;
  const std::string occurrence = OccurrenceOf(capture.snapshot, finding);
  if (confirmation->Find(occurrence) == nullptr || !MayIdleUntilKilled(capture, finding))
    return JudgeAndReport(capture.snapshot, finding, hang, prospect, *confirmation);
  const Actor& idler = capture.snapshot.actors[finding.culprits.front()];
  spared_idlers_.insert(capture.snapshot.processes[idler.process].name);
  Confirmation doubting = confirmation->Doubting(occurrence);
  return JudgeAndReport(capture.snapshot, finding, hang, prospect, doubting);
}

HangCheck HangWatch::JudgeAndReport(const Snapshot& snapshot, const Finding& finding,
                                    const Hang& hang, Prospect prospect,
                                    Confirmation& confirmation) {
  const std::string occurrence = OccurrenceOf(snapshot, finding);
  const Finding* confirmed = confirmation.Find(occurrence);
  if (confirmed == nullptr) return HangCheck::kCanEnd;
  if (confirmed->confidence != finding.confidence) {
    if (hang.HasBeenDoubted() && !hang.IsReported())
      reporter_.Propose(occurrence, confirmation.Explain(occurrence, /*may_stop=*/false));
    return HangCheck::kDoubted;
  }
  if (prospect == Prospect::kOpen) {
    Report report = confirmation.Explain(occurrence, /*may_stop=*/false);
    if (report.findings.empty() && finding.particulars.is_tentative) return HangCheck::kHarmless;
    if (CouldBeHealthy(snapshot, finding) && report.findings.front().particulars.is_tentative)
      return HangCheck::kTentative;
    reporter_.Propose(occurrence, std::move(report));
    return HangCheck::kStands;
  }
  const bool is_final = prospect == Prospect::kHopeless || hang.IsGraceOver(latest_look_);
  Report report = confirmation.Explain(occurrence, /*may_stop=*/true);
  if (report.findings.empty() && finding.particulars.is_tentative) return HangCheck::kHarmless;
  const bool is_excused =
      finding.time_left_ms || std::ranges::all_of(report.findings, [&](const Finding& each) {
        return triage_.Suppresses(report.snapshot, each);
      });
  if (!is_final && !is_excused) {
    reporter_.ProposeWithoutHook(occurrence, std::move(report));
    AnnounceGrace();
    return HangCheck::kMayDissolve;
  }
  reporter_.Propose(occurrence, std::move(report));
  reporter_.Keep(occurrence);
  return is_excused ? HangCheck::kExcused : HangCheck::kHopeless;
}

void HangWatch::AnnounceGrace() {
  if (std::exchange(has_announced_grace_, true)) return;
  Say(fmt::format("another thread or a signal could yet undo this, so it has {:g} s (--grace)",
                  std::chrono::duration<double>(grace_).count()));
}

void HangWatch::DropDissolved(const Hangs& unseen, const Capture& capture) {
  for (const auto& [occurrence, followed] : unseen) {
    const Waiters::Whereabouts waiters = followed.waiters.Find(capture, tree_);
    // What is inferred comes and goes with the doings of other threads. A proof does not.
    const bool has_lost_proof = waiters == Waiters::Whereabouts::kAsleep && followed.is_proven &&
                                followed.hang.IsSuspicion();
    if (waiters != Waiters::Whereabouts::kMoved && !has_lost_proof) {
      Followed& kept = hangs_.emplace(occurrence, followed).first->second;
      ++kept.missed_looks;
      kept.hang.Postpone(latest_look_ - look_before_);
    } else if (followed.hang.IsSuspicion()) {
      reporter_.Withdraw(occurrence);
    }
  }
}

// A process that is exiting or running exec can fail one read, so a gap counts at its second look.
void HangWatch::NoteGaps(const Targets& targets) {
  const std::set<BlindSpot> before = std::exchange(latest_gaps_, {});
  for (const std::shared_ptr<Target>& target : targets) {
    if (target == nullptr) continue;
    latest_gaps_.insert(target->view().gaps().begin(), target->view().gaps().end());
    // One that only its ledger shows was not looked into at all.
    if (target->memory == nullptr && !target->view().threads().empty())
      latest_gaps_.insert(WhyUnread(*target));
  }
  for (const BlindSpot& gap : latest_gaps_) {
    // A program may make itself undumpable, and the ledger still shows its locks.
    if (before.contains(gap)) reporter_.Note(gap, gap.kind != BlindSpotKind::kAccessDenied);
  }
}

// A check reads more than a look does, and is made less often.
void HangWatch::NoteGapsOfCheck(const Snapshot& snapshot) {
  for (const BlindSpot& gap : std::set(snapshot.blind_spots.begin(), snapshot.blind_spots.end())) {
    if (gap.kind == BlindSpotKind::kUnreadableProcFile && !gaps_of_checks_.insert(gap).second)
      reporter_.Note(gap);
  }
}

// A heartbeat that is caught between two sleeps passes for a worker, and no later look corrects it.
Targets HangWatch::SampleForLastTime() {
  constexpr auto kSettlingGap = std::chrono::milliseconds(100);
  constexpr int kMaxTries = 3;
  tree_.SampleLoops(tree_.Sample(), kStandingMs / 10, /*may_stop=*/true);
  for (int tries = 1;; ++tries) {
    clock_.Sleep(kSettlingGap);
    Targets targets = tree_.Sample();
    if (tries < kMaxTries && std::ranges::any_of(targets, HasThreadCaughtAwake)) continue;
    tree_.SampleLoops(targets, kStandingMs / 10, /*may_stop=*/true);
    return targets;
  }
}

std::vector<pid_t> HangWatch::LookAtTimeout(std::chrono::duration<double> limit) {
  const Database::Sessions sessions = database_.Fresh();
  const Targets targets = SampleForLastTime();

  std::set<std::string> reported;
  for (const auto& [occurrence, followed] : hangs_) {
    if (followed.hang.IsReported()) reported.insert(occurrence);
  }
  auto [report, still_standing] =
      pipeline_.Timeout(departed_.With(targets), sessions.get(), limit, reported);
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
  if (const WatchedProcess* ended = only_of ? tree_.Find(*only_of) : nullptr)
    departed_.Consider(*ended);
  std::erase_if(hangs_, [&](const auto& entry) {
    const auto& [occurrence, followed] = entry;
    const bool is_involved = !only_of || std::ranges::count(followed.waiters.Pids(), *only_of) > 0;
    if (!followed.hang.IsSuspicion() || !is_involved) return false;
    const bool may_have_jumped = followed.is_proven && followed.missed_looks > kMaxMissedLooks;
    if (!may_have_jumped && followed.waiters.AreStillRecorded(tree_)) {
      reporter_.Keep(occurrence);
    } else {
      reporter_.Withdraw(occurrence);
    }
    return true;
  });
}

void HangWatch::ReportFinalCycles(const std::shared_ptr<Target>& last_waits) {
  const pid_t pid = last_waits->pid;
  if (with_reported_hang_.contains(pid)) return;
  const std::vector<std::string> cycles = FindFinalCycles(last_waits);
  if (cycles.empty()) return;
  Confirmation confirmation(pipeline_, {last_waits}, nullptr);
  for (const std::string& occurrence : cycles) {
    const Finding* cycle = confirmation.Find(occurrence);
    if (cycle == nullptr || cycle->confidence != Confidence::kProven) continue;
    reporter_.Propose(occurrence, confirmation.Explain(occurrence, /*may_stop=*/false));
    reporter_.Keep(occurrence);
    with_reported_hang_.insert(pid);
  }
}

// A wait counts at the second look that shows it, and a declared one only at a certain age.
bool HangWatch::HasJudged(Instant since) const {
  return look_before_ >= since + std::chrono::microseconds(kSettledClaimUs) &&
         std::ranges::none_of(hangs_, [](const auto& each) {
           return each.second.hang.state() == HangState::kSighted;
         });
}

}  // namespace waitgraph
