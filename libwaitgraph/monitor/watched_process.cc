#include "libwaitgraph/monitor/watched_process.h"

#include <algorithm>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// Keeps the monitor answering while a program floods its log.
constexpr size_t kEntriesPerTurn = 30'000;
constexpr uint64_t kGlancesToSettle = 3;
constexpr size_t kBusyLog = 2'000;
// More than a full ledger holds, so that a program that runs on cannot keep us here.
constexpr size_t kWholeLog = 20'000'000;

}  // namespace

bool WatchedProcess::DrainLog(size_t budget) {
  order_budget_ = budget;
  if (idle_glances_ > kGlancesToSettle && !is_log_busy_) return false;
  const size_t count = log_.Drain(*memory_, slots_, kEntriesPerTurn,
                                  [&](Address slot, std::span<const ledger::LogEntry> entries) {
                                    orders_.Consume(slot, entries);
                                  });
  log_entries_ += count;
  if (count > 0) orders_.EndRound(budget);
  if (count == 0 && !is_log_busy_) log_.FreeConsumedBlocks();
  return is_log_busy_ = count >= kBusyLog;
}

bool WatchedProcess::MayHaveBecomeStuck() {
  // Nothing changes in a process that has not run.
  const std::optional<std::chrono::nanoseconds> cpu_time = handle_.CpuTime();
  if (!cpu_time || std::exchange(cpu_time_, *cpu_time) != cpu_time) idle_glances_ = 0;
  if (idle_glances_ <= kGlancesToSettle || claim_glances_to_skip_ > 0) GlanceAtClaims();
  if (++idle_glances_ > kGlancesToSettle) return false;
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
  return !SurveyHangs({target}, nullptr).hangs.empty();
}

void WatchedProcess::GlanceAtClaims() {
  constexpr size_t kClaimsPerGlance = 1000;
  if (claim_glances_to_skip_ > 0 && --claim_glances_to_skip_ > 0) return;
  const std::vector<LedgerClaim> claims = ledger_.Claims();
  const uint64_t now_us = Microseconds(ThisMachine().Now());
  uint64_t newest = 0;
  for (const auto& [record, claim] : claims) {
    if (claim.role == ledger::Role::kWaits && claim.since_us + kSettledClaimUs <= now_us)
      newest = claim.token;
  }
  has_claim_news_ |= newest > std::exchange(newest_lasting_claim_, newest);
  if (idle_glances_ <= kGlancesToSettle) claim_glances_to_skip_ = claims.size() / kClaimsPerGlance;
}

std::shared_ptr<Target> WatchedProcess::TargetFromLedger(bool is_live) const {
  return Target::OfLedger({.pid = handle_.pid(), .inner_pid = ledger_.header().pid, .name = Name()},
                          ledger_, is_live ? &ThisMachine() : nullptr);
}

const std::string& WatchedProcess::Name() const {
  if (!name_.empty()) return name_;
  const std::vector<LedgerModule> modules = ledger_.Modules();
  if (!modules.empty()) name_ = BaseName(modules.back().module.path);
  return name_;
}

bool WatchedProcess::CatchUp(size_t budget) {
  slots_ = ledger_.Glance();
  idle_glances_ = 0;
  if (order_budget_ != 0) budget = order_budget_;
  for (const uint64_t last = log_entries_ + kWholeLog; DrainLog(budget) && log_entries_ < last;)
    continue;
  uint64_t records = log_entries_ + ledger_.DroppedCount() + ledger_.Gaps() +
                     ledger_.QueuedStepCount() + ledger_.UntrustedKinds();
  for (const LedgerIncident& recorded : ledger_.Incidents()) records += recorded.incident.count;
  return std::exchange(records_caught_up_, records) != records;
}

}  // namespace waitgraph
