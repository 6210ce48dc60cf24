#include "libwaitgraph/monitor/hang_watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/hangs/shutdowns.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/monitor/missing_shim.h"
#include "libwaitgraph/process/procfs.h"

namespace waitgraph {
namespace {

using std::chrono::milliseconds;

constexpr auto kConfirmationGap = milliseconds(30);
constexpr auto kRoutineGap = milliseconds(140);
constexpr auto kTimeoutGap = milliseconds(100);
constexpr auto kLedgerPatience = milliseconds(1000);
// Looks take one part in this many of a core: routinely, and while a suspicion stands.
constexpr int kRoutineShare = 250;
constexpr int kSuspicionShare = 20;

Clock::duration CpuTime() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::vector<std::shared_ptr<Target>> TargetsOf(const Capture& capture, const Finding& finding) {
  std::set<ProcessId> processes;
  for (const Fact& step : finding.facts)
    processes.insert(capture.snapshot.actors[step.actor].process);
  std::vector<std::shared_ptr<Target>> targets;
  for (const ProcessId process : processes) {
    if (const auto& target = capture.targets[Index(process)]) targets.push_back(target);
  }
  return targets;
}

// A step has no wait of its own in the ledger, so the threads that wait for it show if it still
// stands.
std::vector<ActorId> WitnessesOf(const Snapshot& snapshot, const Finding& finding) {
  std::vector<ActorId> actors = finding.culprits;
  const Actor& first = snapshot.actors[actors.front()];
  for (const Fact& wait : finding.blocked) {
    if (first.kind == ActorKind::kStep && snapshot.actors[wait.actor].process == first.process)
      actors.push_back(wait.actor);
  }
  return actors;
}

}  // namespace

void HangWatch::Alert() {
  urgent_looks_ = 2;
  next_look_ = std::min(next_look_, std::max(Clock::now(), earliest_look_));
}

HangWatch::Targets HangWatch::SampleTree() {
  std::vector<pid_t> pending;
  for (const auto& [pid, process] : watched_) pending.push_back(pid);
  if (!first_process_.HasExited()) pending.push_back(first_process_.pid());
  std::set<pid_t> tree;
  Targets targets;
  while (!pending.empty()) {
    const pid_t pid = pending.back();
    pending.pop_back();
    // Below PID 1 or a subreaper, the monitor and its parent are descendants too.
    if (pid == getpid() || (pid == getppid() && !watched_.contains(pid)) ||
        !tree.insert(pid).second)
      continue;
    const auto watched = watched_.find(pid);
    auto target = sampler_.Look(
        pid, watched != watched_.end() ? std::optional(watched->second.ledger()) : std::nullopt);
    if (!target.ok()) continue;
    NoteBlindness(**target);
    targets.push_back(*std::move(target));
    std::ranges::copy(ChildrenOf(pid), std::back_inserter(pending));
  }
  for (const pid_t pid : tree_) {
    if (tree.contains(pid)) continue;
    sampler_.Forget(pid);
    had_no_ledger_.erase(pid);
  }
  tree_ = std::move(tree);
  return targets;
}

void HangWatch::NoteBlindness(const Target& target) {
  const auto watched = watched_.find(target.pid);
  const bool is_recorded = target.ledger && watched != watched_.end() &&
                           watched->second.ledger().header().nonce == target.ledger->header().nonce;
  if (is_recorded || !target.ledger_problem.ok() || target.forked_without_exec) {
    had_no_ledger_.erase(target.pid);
    return;
  }
  // A program that has only just started has had no time to send one.
  const Clock::time_point since =
      had_no_ledger_.try_emplace(target.pid, Clock::now()).first->second;
  if (Clock::now() - since < kLedgerPatience || !lacks_shim_.insert(target.pid).second) return;
  if (!target.ledger) {
    return reporter_.Note(ExplainMissingShim(fmt::format("/proc/{}/exe", target.pid), target.name));
  }
  reporter_.Note(fmt::format(
      "{} has not reached this monitor, so only its hangs are seen here; if it is in another "
      "network namespace, start waitgraph inside that",
      target.name));
}

// Reports the finding if that is due. Returns whether it has just become final.
bool HangWatch::Advance(const Capture& capture, const Finding& finding, Standing& standing) {
  const Snapshot& snapshot = capture.snapshot;
  if (standing.is_final || Clock::now() < standing.due) return false;
  const bool is_hopeless = IsHopeless(snapshot, finding);
  if (standing.is_suspected && !is_hopeless) return false;
  standing.is_refuted = !ReportFinding(OccurrenceOf(snapshot, finding), TargetsOf(capture, finding),
                                       is_hopeless, standing);
  if (standing.is_refuted) {
    standing.due = Clock::now() + kSuspicionDelay;
    return false;
  }
  standing.is_suspected = !is_hopeless;
  standing.is_final = is_hopeless;
  standing.waiters.clear();
  for (const ActorId id : WitnessesOf(snapshot, finding)) {
    const Actor& culprit = snapshot.actors[id];
    if (culprit.kind == ActorKind::kSession) continue;
    const Target& target = *capture.targets[Index(culprit.process)];
    const auto thread = std::ranges::find(target.threads, culprit.tid, &ThreadState::tid);
    const bool is_thread = culprit.kind == ActorKind::kThread;
    standing.waiters.push_back({target.pid, culprit.kind, culprit.tid,
                                is_thread && thread->recorded ? thread->recorded->name.serial : 0,
                                culprit.wait_token});
  }
  return is_hopeless;
}

std::vector<pid_t> HangWatch::Look() {
  const Clock::duration cpu_before = CpuTime();
  sessions_ = database_.Recent();
  const Capture capture =
      BuildCapture(SampleTree(), {.searches_machine = false, .sessions = sessions_.get()});
  const Snapshot& snapshot = capture.snapshot;
  const std::vector<Finding> findings = FindStuck(snapshot);
  const Clock::duration cost = CpuTime() - cpu_before;

  std::vector<pid_t> stuck;
  std::map<std::string, Standing> before = std::exchange(standing_, {});
  for (const Finding& finding : findings) {
    const std::string key = OccurrenceOf(snapshot, finding);
    const auto delay =
        finding.confidence == Confidence::kProven ? milliseconds(0) : kSuspicionDelay;
    auto known = before.extract(key);
    Standing& standing = standing_[key] =
        known ? std::move(known.mapped()) : Standing{Clock::now() + delay};
    // A cycle that a timeout will break is a bug, but no reason to end a process.
    if (!Advance(capture, finding, standing) || finding.time_left_ms || standing.is_suppressed)
      continue;
    for (const Waiter& waiter : standing.waiters) stuck.push_back(waiter.pid);
  }
  // A thread that a signal or a debugger has roused drops out of one look, but is in the same wait.
  const auto has_not_moved = [&](const Waiter& waiter) {
    return std::ranges::any_of(snapshot.actors.rows, [&](const Actor& actor) {
      return actor.tid == waiter.tid && actor.wait_token == waiter.token;
    });
  };
  for (auto& [key, standing] : before) {
    if (!standing.waiters.empty() && std::ranges::all_of(standing.waiters, has_not_moved)) {
      standing_[key] = std::move(standing);
    } else if (standing.is_suspected) {
      reporter_.Withdraw(key);
    }
  }

  const bool is_pending =
      database_.Follow(snapshot) || std::ranges::any_of(standing_, [](const auto& each) {
        return !each.second.is_final && !each.second.is_refuted;
      });
  urgent_looks_ = findings.empty() ? std::max(urgent_looks_ - 1, 0) : 0;
  earliest_look_ = Clock::now() + std::max<Clock::duration>(kConfirmationGap, cost);
  earliest_nudged_look_ = std::max(earliest_look_, Clock::now() + cost * kSuspicionShare);
  const Clock::duration gap = cost * (is_pending ? kSuspicionShare : kRoutineShare);
  next_look_ = urgent_looks_ > 0 ? earliest_look_
                                 : Clock::now() + std::max<Clock::duration>(kRoutineGap, gap);
  return stuck;
}

// Builds the picture again from the processes involved, this time searching the whole machine for
// the other ends of their pipes.
bool HangWatch::ReportFinding(const std::string& key, const Targets& targets, bool is_final,
                              Standing& standing) {
  Capture capture = BuildCapture(targets, {.objects = true, .sessions = sessions_.get()});
  const auto is_other = [&](const Snapshot& in) {
    return [&](const Finding& finding) { return OccurrenceOf(in, finding) != key; };
  };
  if (std::ranges::all_of(FindStuck(capture.snapshot), is_other(capture.snapshot))) return false;
  Report report{Resolve(std::move(capture),
                        {.may_stop = is_final, .runtime_lines = options_.render.all_frames})};
  report.findings = FindStuck(report.snapshot);
  std::erase_if(report.findings, is_other(report.snapshot));
  report.chains = WaitChains(report.snapshot, report.findings);
  standing.is_suppressed = std::ranges::all_of(report.findings, [&](const Finding& finding) {
    return options_.triage.Suppresses(report.snapshot, finding);
  });
  reporter_.Propose(key, std::move(report));
  if (is_final) reporter_.Keep(key);
  return true;
}

std::vector<pid_t> HangWatch::LookAtTimeout() {
  sessions_ = database_.Fresh();
  SampleTree();
  std::this_thread::sleep_for(kTimeoutGap);
  const Targets targets = SampleTree();
  Report report{Resolve(BuildCapture(targets, {.objects = true, .sessions = sessions_.get()}),
                        {.runtime_lines = options_.render.all_frames})};
  report.findings = FindStuck(report.snapshot);
  if (report.findings.empty()) {
    report.findings = {StallBecause(
        report.snapshot, fmt::format("still not finished after {:g} s",
                                     options_.timeout.value_or(milliseconds(0)).count()))};
  }
  report.chains = WaitChains(report.snapshot, report.findings);
  database_.NoteUnknownSessions(report.snapshot);
  report.shutdowns = ListShutdowns(report.snapshot);
  std::erase_if(report.findings, [&](const Finding& finding) {
    if (finding.kind == FindingKind::kStall) return false;
    const auto known = standing_.extract(OccurrenceOf(report.snapshot, finding));
    if (known) reporter_.Keep(known.key());
    return known && (known.mapped().is_final || known.mapped().is_suspected);
  });
  CloseSuspicions();
  if (!report.findings.empty()) {
    reporter_.Propose("timeout", std::move(report));
    reporter_.Keep("timeout");
  }
  std::vector<pid_t> pids;
  for (const std::shared_ptr<Target>& target : targets) pids.push_back(target->pid);
  return pids;
}

// The ledger knows even if the threads went on a moment before the process exited.
bool HangWatch::StillStands(const Standing& standing) const {
  return std::ranges::all_of(standing.waiters, [&](const Waiter& waiter) {
    const auto process = watched_.find(waiter.pid);
    return process != watched_.end() && (waiter.kind != ActorKind::kThread ||
                                         process->second.IsInWait(waiter.serial, waiter.token));
  });
}

void HangWatch::CloseSuspicions(std::optional<pid_t> only_of) {
  std::erase_if(standing_, [&](const auto& entry) {
    const auto& [key, standing] = entry;
    const bool is_involved = !only_of || std::ranges::find(standing.waiters, *only_of,
                                                           &Waiter::pid) != standing.waiters.end();
    if (!standing.is_suspected || !is_involved) return false;
    if (StillStands(standing)) {
      reporter_.Keep(key);
    } else {
      reporter_.Withdraw(key);
    }
    return true;
  });
}

}  // namespace waitgraph
