#include "libwaitgraph/monitor/process_tree.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "libwaitgraph/diagnose/missing_shim.h"
#include "libwaitgraph/process/procfs.h"

namespace waitgraph {
namespace {

bool IsOpenToInput(const Target& target) {
  return std::ranges::any_of(target.threads, [&](const ThreadState& thread) {
    if (thread.state == RunState::kExited) return false;
    return !thread.recorded || (!thread.recorded->waits.empty() &&
                                ActivityOf(target.view(), thread) == Activity::kInput);
  });
}

}  // namespace

bool ProcessTree::WasOpenToInput(pid_t pid) const {
  const auto seen = last_seen_.find(pid);
  return seen != last_seen_.end() && seen->second.is_open_to_input;
}

const WatchedProcess* ProcessTree::Find(pid_t pid) const {
  const auto process = watched_.find(pid);
  return process != watched_.end() ? &process->second : nullptr;
}

Targets ProcessTree::Sample() {
  std::vector<pid_t> pending;
  for (const auto& [pid, process] : watched_) pending.push_back(pid);
  if (first_pid_) pending.push_back(*first_pid_);
  std::set<pid_t> members;
  Targets targets;
  while (!pending.empty()) {
    const pid_t pid = pending.back();
    pending.pop_back();
    const WatchedProcess* watched = Find(pid);
    // Below PID 1 or a subreaper, the monitor and its parent are descendants too.
    if (pid == getpid() || (pid == getppid() && watched == nullptr) || !members.insert(pid).second)
      continue;
    std::shared_ptr<Target> target = Read(pid, watched);
    if (target == nullptr) continue;
    if (const auto children = trusts_proc_ ? machine_.ListChildren(pid) : std::vector<pid_t>()) {
      std::ranges::copy(*children, std::back_inserter(pending));
    } else {
      target->view().NoteGap(UnreadableFile(*target, "children", errno));
    }
    targets.push_back(std::move(target));
  }
  for (const pid_t pid : members_) {
    if (members.contains(pid)) continue;
    sampler_.Forget(pid);
    unrecorded_since_.erase(pid);
    last_seen_.erase(pid);
  }
  members_ = std::move(members);
  return targets;
}

// Null if it has exited, or if nothing of it can be read.
std::shared_ptr<Target> ProcessTree::Read(pid_t pid, const WatchedProcess* watched) {
  if (trusts_proc_) {
    auto target =
        sampler_.Look(pid, watched != nullptr ? std::optional(watched->ledger()) : std::nullopt);
    if (target.ok()) {
      NoteIfUnrecorded(**target);
      last_seen_[pid] = {(*target)->caught_signals, IsOpenToInput(**target)};
      return *std::move(target);
    }
    // Even one that is on its way out has a thread, until it is reaped.
    const bool is_hidden =
        absl::IsUnavailable(target.status()) || (watched != nullptr && ListThreads(pid).empty());
    if (!is_hidden || (watched != nullptr && watched->handle().HasExited())) return nullptr;
    reporter_.Note(WhyUnread(pid, absl::IsUnavailable(target.status())
                                      ? target.status()
                                      : absl::UnavailableError("no thread is listed")));
  }
  return watched != nullptr && !watched->handle().HasExited() ? ReadLedgerAlone(*watched) : nullptr;
}

std::shared_ptr<Target> ProcessTree::ReadLedgerAlone(const WatchedProcess& process) const {
  // In place of a second look.
  constexpr uint64_t kSettledMs = 30;
  const uint64_t now_ms = Microseconds(machine_.Now()) / 1000;
  std::shared_ptr<Target> target = process.TargetFromLedger(true);
  for (ThreadState& thread : target->threads) {
    // What counts is where it was when its process died.
    if (thread.recorded && thread.recorded->has_died_unannounced) {
      thread.recorded->state = ledger::SlotState::kRunning;
      thread.state = RunState::kUnknown;
    }
    const ledger::Wait* wait = RecordedWait(thread);
    if (wait == nullptr || wait->since_ms > now_ms) continue;
    thread.waited_ms = now_ms - wait->since_ms;
    thread.is_settled = thread.waited_ms >= kSettledMs;
  }
  if (const auto seen = last_seen_.find(target->pid); seen != last_seen_.end())
    target->caught_signals = seen->second.caught_signals;
  return target;
}

void ProcessTree::NoteIfUnrecorded(const Target& target) {
  // A program that has only just started has had no time to send its ledger.
  constexpr auto kLedgerPatience = std::chrono::seconds(1);
  const WatchedProcess* watched = Find(target.pid);
  const bool is_recorded = target.ledger && watched != nullptr &&
                           watched->ledger().header().nonce == target.ledger->header().nonce;
  if (is_recorded || !target.ledger_problem.ok() || target.forked_without_exec) {
    unrecorded_since_.erase(target.pid);
    return;
  }
  const Instant since = unrecorded_since_.try_emplace(target.pid, clock_.Now()).first->second;
  if (clock_.Now() - since < kLedgerPatience || !lacks_shim_.insert(target.pid).second) return;
  if (!target.ledger) {
    return reporter_.Note(ExplainMissingShim(fmt::format("/proc/{}/exe", target.pid), target.name));
  }
  reporter_.Note({BlindSpotKind::kMonitorNotReached, target.name});
}

}  // namespace waitgraph
