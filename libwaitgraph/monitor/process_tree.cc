#include "libwaitgraph/monitor/process_tree.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "libwaitgraph/diagnose/missing_shim.h"

namespace waitgraph {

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
    auto target =
        sampler_.Look(pid, watched != nullptr ? std::optional(watched->ledger()) : std::nullopt);
    if (!target.ok()) continue;
    NoteIfUnrecorded(**target);
    targets.push_back(*std::move(target));
    std::ranges::copy(machine_.ChildrenOf(pid), std::back_inserter(pending));
  }
  for (const pid_t pid : members_) {
    if (members.contains(pid)) continue;
    sampler_.Forget(pid);
    unrecorded_since_.erase(pid);
  }
  members_ = std::move(members);
  return targets;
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
