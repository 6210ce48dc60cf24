#include "libwaitgraph/diagnose/inspector.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "libwaitgraph/analysis/hangs/stalls.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/process/live_process.h"
#include "libwaitgraph/report/blind_spots.h"

namespace waitgraph {
namespace {

using std::chrono::milliseconds;

constexpr auto kGap = milliseconds(25);
// A healthy server can look stalled for a moment.
constexpr auto kSuspicionGap = milliseconds(1000);
constexpr int kMaxLooksAtRunningHolder = 3;
constexpr size_t kMaxFollowed = 256;

bool NeedsLongerLook(const Snapshot& snapshot) {
  // A contended lock has spinners at any one moment.
  if (std::ranges::any_of(snapshot.actors.rows, SpinsOnLock)) return true;
  std::vector<Finding> findings = FindStuck(snapshot);
  if (findings.empty()) {
    std::optional<Finding> stall = FindStall(snapshot);
    if (stall && stall->rule != Rule::kFrozenProcess) findings.push_back(*std::move(stall));
  }
  return !std::ranges::all_of(findings,
                              [&](const Finding& each) { return IsHopeless(snapshot, each); });
}

// It may only have been caught awake between two timed waits, as one that wants the GIL is.
bool AwaitsRunningHolder(const Snapshot& snapshot) {
  const auto is_running = [&](const Hold& hold) {
    return snapshot.actors[hold.actor].activity == Activity::kRunning;
  };
  return std::ranges::any_of(snapshot.actors.rows, [&](const Actor& actor) {
    return actor.is_settled && std::ranges::any_of(actor.waits, [&](const Wait& wait) {
             const Resource& awaited = snapshot.resources[wait.resource];
             return IsLock(awaited.kind) && std::ranges::any_of(awaited.holds, is_running);
           });
  });
}

bool HasYoungClaim(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.actors.rows, [&](const Actor& actor) {
    return !actor.is_settled && !actor.waits.empty() &&
           (actor.kind == ActorKind::kTask ||
            IsGlobal(snapshot.resources[actor.waits.back().resource].kind) ||
            snapshot.resources[actor.waits.back().resource].kind == ResourceKind::kTask);
  });
}

}  // namespace

absl::StatusOr<Targets> Inspector::Sample() {
  Targets targets;
  const auto is_sampled = [&](pid_t pid) {
    return std::ranges::any_of(targets, [pid](const auto& target) { return target->pid == pid; });
  };
  for (const pid_t id : requested_) {
    const pid_t pid = machine_.ProcessOfThread(id).value_or(id);
    if (is_sampled(pid)) continue;
    absl::StatusOr<std::shared_ptr<Target>> target = sampler_.Look(pid);
    if (!target.ok() && !absl::IsUnavailable(target.status()) && has_looked_)
      return ExitedWhileRead(pid);
    if (!target.ok()) return target.status();
    if ((*target)->memory == nullptr)
      return absl::PermissionDeniedError(DescribeBlindSpot(WhyUnread(**target)));
    if (const absl::Status& problem = (*target)->ledger_problem; absl::IsUnimplemented(problem)) {
      return absl::UnimplementedError(
          fmt::format("cannot read process {}: {}", pid, std::string(problem.message())));
    }
    targets.push_back(*std::move(target));
  }
  has_looked_ = true;
  unread_.clear();
  for (const pid_t pid : followed_) {
    absl::StatusOr<std::shared_ptr<Target>> target = sampler_.Look(pid);
    if (absl::IsUnavailable(target.status())) unread_.push_back(WhyUnread(pid, target.status()));
    if (target.ok() && (*target)->memory == nullptr) unread_.push_back(WhyUnread(**target));
    if (target.ok() && (*target)->memory != nullptr) targets.push_back(*std::move(target));
  }
  return targets;
}

// The sessions are read between the two samples, so that they are of the same waits. A look that
// turns out to have needed them is made again.
absl::StatusOr<Capture> Inspector::LookTwice(milliseconds gap) {
  for (;;) {
    const auto second_look = std::chrono::steady_clock::now() + gap;
    if (const auto first = Sample(); !first.ok()) return first.status();
    std::this_thread::sleep_until(second_look);
    const Database::Sessions sessions = wants_sessions_ ? database_.Fresh() : nullptr;
    auto targets = Sample();
    if (!targets.ok()) return targets.status();
    for (const auto& target : *targets) {
      target->may_stop = may_stop_;
      sampler_.SampleLoops(*target, /*min_ms=*/1, may_stop_);
    }
    Capture capture = CaptureForDump(*std::move(targets), sessions.get());
    const bool had_sessions = std::exchange(wants_sessions_, database_.Concerns(capture.snapshot));
    if (had_sessions || !wants_sessions_) return capture;
  }
}

// Returns whether there are new processes to look at.
bool Inspector::FollowWaits(const Capture& capture) {
  const size_t count_before = followed_.size();
  for (const ProcessId id : capture.snapshot.processes.ids()) {
    const pid_t pid = capture.snapshot.processes[id].pid;
    if (capture.targets[Index(id)] == nullptr && pid != getpid() &&
        followed_.size() < kMaxFollowed && std::ranges::find(followed_, pid) == followed_.end()) {
      followed_.push_back(pid);
    }
  }
  return followed_.size() > count_before;
}

absl::StatusOr<Report> Inspector::Dump(const ResolveOptions& options) {
  may_stop_ = options.may_stop;
  absl::StatusOr<Capture> capture = LookTwice(kGap);
  while (capture.ok() && FollowWaits(*capture)) capture = LookTwice(kGap);
  for (int looks = 0; looks < kMaxLooksAtRunningHolder; ++looks) {
    if (!capture.ok() || !AwaitsRunningHolder(capture->snapshot)) break;
    capture = LookTwice(kGap);
  }
  if (capture.ok() && HasYoungClaim(capture->snapshot))
    capture = LookTwice(milliseconds(kSettledClaimUs / 1000));
  const bool looks_longer = capture.ok() && NeedsLongerLook(capture->snapshot);
  if (looks_longer) capture = LookTwice(kSuspicionGap);
  if (!capture.ok()) return capture.status();
  Targets targets = capture->targets;
  Report report = Pipeline(options).Dump(*std::move(capture));
  // Some rules need the stacks.
  if (!looks_longer && NeedsLongerLook(report.snapshot)) {
    capture = LookTwice(kSuspicionGap);
    if (!capture.ok()) return capture.status();
    targets = capture->targets;
    report = Pipeline(options).Dump(*std::move(capture));
  }
  Snapshot& snapshot = report.snapshot;
  std::ranges::copy(unread_, std::back_inserter(snapshot.blind_spots));
  if (auto problem = database_.TakeProblem()) snapshot.blind_spots.push_back(*std::move(problem));
  database_.NoteUnknownSessions(snapshot);
  for (const std::shared_ptr<Target>& target : targets) {
    if (target == nullptr || machine_.ProcessOfThread(target->pid)) continue;
    snapshot.blind_spots.push_back({.kind = BlindSpotKind::kExitedWhileRead, .pid = target->pid});
  }
  return report;
}

}  // namespace waitgraph
