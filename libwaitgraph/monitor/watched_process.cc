#include "libwaitgraph/monitor/watched_process.h"

#include <algorithm>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/stuck.h"
#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/model/describe.h"

namespace waitgraph {
namespace {

// Keeps the monitor answering while a program floods its log.
constexpr size_t kEventsPerTurn = 200'000;
constexpr size_t kBusyLog = 2'000;
// More than a full ledger holds, so that a program that runs on cannot keep us here.
constexpr size_t kWholeLog = 20'000'000;

}  // namespace

size_t WatchedProcess::DrainLog(size_t limit) {
  const size_t count =
      log_.Drain(*memory_, slots_, limit, [](Address, std::span<const ledger::Event>) {});
  logged_events_ += count;
  return count;
}

bool WatchedProcess::DrainLog() { return DrainLog(kEventsPerTurn) >= kBusyLog; }

bool WatchedProcess::MayHaveBecomeStuck() {
  slots_ = ledger_.Glance();
  bool has_news = false;
  for (const SlotGlance& slot : slots_) {
    Seen& seen = seen_[slot.slot];
    if (seen.token != slot.wait_token || seen.state != slot.state)
      seen = {slot.wait_token, slot.state};
    const bool can_block_others = slot.wait_token != 0 || slot.state == ledger::SlotState::kExiting;
    if (seen.glances < 2 && ++seen.glances == 2 && can_block_others) has_news = true;
  }
  if (!has_news) return false;
  const std::shared_ptr<Target> target = TargetFromLedger(true);
  for (ThreadState& thread : target->threads) {
    const Seen& seen = seen_[thread.recorded->slot];
    thread.is_settled = seen.glances == 2 && seen.token != 0 && seen.token == WaitToken(thread);
  }
  return !FindStuck(BuildCapture({target}, {}).snapshot).empty();
}

bool WatchedProcess::IsInWait(uint32_t serial, uint64_t token) const {
  return std::ranges::any_of(ledger_.Threads(), [&](const LedgerThread& thread) {
    return thread.name.serial == serial && !thread.waits.empty() &&
           thread.waits.back().token == token;
  });
}

std::shared_ptr<Target> WatchedProcess::TargetFromLedger(bool is_live) const {
  ProcessFacts facts{.pid = handle_.pid(),
                     .inner_pid = ledger_.header().pid,
                     .is_live = is_live,
                     .ledger = ledger_};
  auto target = std::make_shared<Target>(std::move(facts));
  target->ReadLedgerThreads();
  return target;
}

std::optional<Report> WatchedProcess::History(const Options& options) {
  slots_ = ledger_.Glance();
  DrainLog(kWholeLog);
  uint64_t events = logged_events_ + ledger_.DroppedCount() + (ledger_.CanTrustOwners() ? 0 : 1);
  for (const LedgerIncident& recorded : ledger_.Incidents()) events += recorded.incident.count;
  if (std::exchange(events_in_history_, events) == events) return std::nullopt;
  const std::shared_ptr<Target> target = TargetFromLedger(false);
  if (const std::vector<LedgerModule> modules = ledger_.Modules(); !modules.empty()) {
    target->name = BaseName(modules.back().module.path);
  }
  Capture capture = BuildCapture({target}, {.waits = false, .history = true});
  Report report;
  const bool draws_calls = options.render.executors && !capture.snapshot.events.empty();
  if (!draws_calls && FindInHistory(capture.snapshot).empty()) {
    report.snapshot.blind_spots = std::move(capture.snapshot.blind_spots);
    return report;
  }
  report.snapshot = Resolve(std::move(capture), {.runtime_lines = options.render.all_frames});
  report.findings = FindInHistory(report.snapshot);
  return report;
}

}  // namespace waitgraph
