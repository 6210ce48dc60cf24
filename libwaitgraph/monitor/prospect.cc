#include "libwaitgraph/monitor/prospect.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/capture/signals.h"
#include "libwaitgraph/capture/waits/unseen_ends.h"

namespace waitgraph {
namespace {

// The culprits' processes, and those that could release their locks in shared memory.
std::set<ProcessId> ProcessesWithASay(const Capture& capture, const Finding& hang) {
  const Snapshot& snapshot = capture.snapshot;
  std::set<ProcessId> processes;
  for (const ActorId id : hang.culprits) {
    const Actor& culprit = snapshot.actors[id];
    if (capture.targets[Index(culprit.process)] == nullptr) continue;
    processes.insert(culprit.process);
    for (const Wait& wait : culprit.waits) {
      const Resource& lock = snapshot.resources[wait.resource];
      const Target* home = capture.targets[Index(lock.process)].get();
      if (home == nullptr || !IsLock(lock.kind) || IsGlobal(lock.kind)) continue;
      const Mapping* memory = home->view().MappingAt(lock.address);
      if (memory == nullptr || !memory->is_shared) continue;
      for (const ProcessId other : snapshot.processes.ids()) {
        const Target* target = capture.targets[Index(other)].get();
        if (target != nullptr && AlsoMaps(target->view(), *memory)) processes.insert(other);
      }
    }
  }
  return processes;
}

bool HasThreadThatIs(const Target& target, RunState state) {
  return std::ranges::count(target.threads, state, &ThreadState::state) > 0;
}

bool HasAlarmToCome(const Target& target) {
  constexpr uint64_t kDeliveryMs = 1000;
  const uint64_t last_ms = target.ledger && target.is_live() ? target.ledger->LastAlarmMs() : 0;
  if (last_ms == 0) return false;
  const uint64_t now_ms = Microseconds(target.view().machine()->Now()) / 1000;
  return now_ms <= last_ms || now_ms - last_ms < kDeliveryMs;
}

// Of a process that only its ledger shows, the handlers are unknown.
bool MayBeRoused(const Target& target, const std::set<pid_t>& stuck) {
  return HasTimerToCome(target) || HasThreadThatIs(target, RunState::kUnknown) ||
         MayRunHandler(target, stuck);
}

// A thread that runs inside a recorded wait may be on its way through a recursive lock. One that
// sleeps or reads inside a declared wait may only have forgotten to end it.
bool IsHeldFast(const Snapshot& snapshot, const Actor& thread) {
  return std::ranges::any_of(thread.waits, [&](const Wait& wait) {
    if (wait.patience != Patience::kForever || wait.confidence != Confidence::kProven) return false;
    const ResourceKind kind = snapshot.resources[wait.resource].kind;
    if (thread.activity == Activity::kRunning) return kind == ResourceKind::kSpinlock;
    return kind != ResourceKind::kCustomLock && kind != ResourceKind::kExecutor;
  });
}

bool CanAnyAct(const Snapshot& snapshot, const Finding& hang, const std::vector<ActorId>& threads) {
  std::set<ActorId> stuck(hang.culprits.begin(), hang.culprits.end());
  for (const Fact& wait : hang.blocked) stuck.insert(wait.actor);
  return std::ranges::any_of(threads, [&](ActorId id) {
    const Actor& actor = snapshot.actors[id];
    return !actor.is_settled || !stuck.contains(id) || !IsHeldFast(snapshot, actor);
  });
}

}  // namespace

bool IsPaused(const Target& target) {
  return HasThreadThatIs(target, RunState::kStopped) ||
         (target.is_live() && target.view().machine()->IsFrozen(target.pid));
}

bool HasTimerToCome(const Target& target) {
  return target.timer_signals != 0 || HasAlarmToCome(target);
}

const Prospects::Company& Prospects::CompanyIn(const std::set<ProcessId>& processes) {
  const auto [entry, is_new] = companies_.try_emplace(processes);
  Company& company = entry->second;
  if (!is_new) return company;
  const Snapshot& snapshot = capture_.snapshot;
  std::set<pid_t> pids;
  for (const ProcessId id : processes) pids.insert(snapshot.processes[id].pid);
  for (const ProcessId id : processes) {
    const Target& target = *capture_.targets[Index(id)];
    company.is_paused = company.is_paused || IsPaused(target);
    company.may_be_roused = company.may_be_roused || MayBeRoused(target, pids);
  }
  for (const ActorId id : snapshot.actors.ids()) {
    const Actor& actor = snapshot.actors[id];
    if (actor.kind == ActorKind::kThread && !IsGone(actor) && processes.contains(actor.process) &&
        (!actor.is_settled || actor.activity != Activity::kBlocked)) {
      company.unblocked.push_back(id);
    }
  }
  return company;
}

Prospect Prospects::Of(const Finding& hang) {
  const Snapshot& snapshot = capture_.snapshot;
  const auto& [is_paused, may_be_roused, unblocked] = CompanyIn(ProcessesWithASay(capture_, hang));
  if (is_paused) return Prospect::kPaused;
  if (hang.confidence != Confidence::kProven)
    return !may_be_roused && IsHopeless(snapshot, hang) ? Prospect::kHopeless : Prospect::kOpen;
  return may_be_roused || CanAnyAct(snapshot, hang, unblocked) ? Prospect::kMayDissolve
                                                               : Prospect::kHopeless;
}

}  // namespace waitgraph
