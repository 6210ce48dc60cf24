#include "libwaitgraph/diagnose/pipeline.h"

#include <algorithm>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/entries.h"
#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/hangs/shutdowns.h"
#include "libwaitgraph/analysis/hangs/stalls.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/hangs/wait_graph.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/orders/lock_order.h"
#include "libwaitgraph/analysis/orders/order_search.h"
#include "libwaitgraph/analysis/services/exchanges.h"
#include "libwaitgraph/capture/history/order_collector.h"
#include "libwaitgraph/capture/history/order_cycles.h"
#include "libwaitgraph/diagnose/missing_names.h"
#include "libwaitgraph/report/hierarchy.h"
#include "libwaitgraph/report/wording.h"

namespace waitgraph {
namespace {

// In place of kLastingMs, for thinner evidence than a proof or a frozen process.
constexpr uint64_t kSuspiciousMs = 1000;

// What the search could not check becomes a blind spot of the target.
OrderSearchResult SearchOrdersOf(Target& target, OrderCollector& orders,
                                 const HistoryOptions& options) {
  for (const ledger::Object& lock : target.ledger->HandedOverLocks()) orders.Distrust(lock);
  orders.ExpandBatches();
  orders.DistrustKinds(target.ledger->UntrustedKinds());
  OrderSearchResult cycles = SearchOrders(orders.history(), options.lists_ruled_out);
  if (orders.HasLostOrders() || cycles.needs_dropped_orders) {
    target.blind_spots.push_back({.kind = BlindSpotKind::kTooManyOrders,
                                  .name = target.name,
                                  .pid = target.pid,
                                  .limit = options.order_memory});
  }
  if (!cycles.is_complete) {
    target.blind_spots.push_back(
        {.kind = BlindSpotKind::kTooManyCycles, .name = target.name, .pid = target.pid});
  }
  return cycles;
}

bool HasHistoryToShow(const Snapshot& snapshot, const HistoryOptions& options) {
  return (options.draws_calls && !snapshot.incidents.empty()) || !snapshot.order_cycles.empty() ||
         HasExchanges(snapshot) || !FindInHistory(snapshot).empty();
}

Capture CaptureWaitsOlderThan(const Targets& targets, uint64_t milliseconds) {
  for (const std::shared_ptr<Target>& target : targets) {
    for (ThreadState& thread : target->threads)
      thread.is_settled &= thread.waited_ms.value_or(0) >= milliseconds;
  }
  return BuildCapture(targets, {.objects = true});
}

bool RestsOnThinEvidence(const Snapshot& snapshot) {
  const std::vector<Finding> stuck = FindStuck(snapshot);
  if (!stuck.empty()) {
    return std::ranges::any_of(
        stuck, [](const Finding& each) { return each.confidence != Confidence::kProven; });
  }
  const std::optional<Finding> stall = FindStall(snapshot);
  return stall && stall->rule != Rule::kFrozenProcess && !IsHopeless(snapshot, *stall);
}

}  // namespace

Survey SurveyHangs(Targets targets, const DatabaseSessions* sessions) {
  Survey survey{BuildCapture(std::move(targets), {.is_thorough = false, .sessions = sessions})};
  survey.hangs = FindStuck(survey.capture.snapshot);
  return survey;
}

Survey SurveyDeeply(Targets targets, const DatabaseSessions* sessions) {
  Survey survey{
      BuildCapture(std::move(targets), {.searches_machine = false, .sessions = sessions})};
  survey.hangs = FindStuck(survey.capture.snapshot);
  return survey;
}

bool HasLongBeenFrozen(const std::shared_ptr<Target>& target) {
  const auto has_long_waited = [](const ThreadState& thread) {
    return thread.state == RunState::kExited || thread.waited_ms >= kSuspiciousMs;
  };
  return std::ranges::all_of(target->threads, has_long_waited) &&
         FindFrozenProcesses(BuildCapture({target}, {.is_thorough = false}).snapshot).front();
}

Capture CaptureForDump(Targets targets, const DatabaseSessions* sessions) {
  return BuildCapture(std::move(targets), {.history = true, .objects = true, .sessions = sessions});
}

void Conclude(Report& report) {
  Consolidate(report);
  AddWording(report);
}

Snapshot Pipeline::Resolved(Capture capture, bool may_stop) const {
  ResolveOptions resolve = resolve_;
  resolve.may_stop &= may_stop;
  Snapshot snapshot = Resolve(std::move(capture), resolve);
  NameByEntryFunctions(snapshot);
  return snapshot;
}

void Pipeline::NameTestsOfProcesses(Snapshot& snapshot) const {
  if (!test_of_) return;
  for (Process& process : snapshot.processes.rows) process.test = test_of_(process.pid);
}

Report Pipeline::Run(Capture capture, absl::FunctionRef<void(Report&)> analyse) const {
  Report report{Resolved(std::move(capture), /*may_stop=*/true)};
  analyse(report);
  if (!report.findings.empty()) NameTestsOfProcesses(report.snapshot);
  Conclude(report);
  NoteMissingDebugInfo(report);
  return report;
}

Report Pipeline::Dump(Capture capture) const {
  return Run(std::move(capture),
             [](Report& report) { report = AnalyzeDump(std::move(report.snapshot)); });
}

std::optional<Report> Pipeline::WhatStood(const Targets& targets) const {
  Capture capture = CaptureWaitsOlderThan(targets, kLastingMs);
  const bool is_any_blocked =
      std::ranges::any_of(capture.snapshot.actors.rows, [](const Actor& it) {
        return it.is_settled && (it.activity == Activity::kBlocked || !it.waits.empty());
      });
  if (!is_any_blocked) return std::nullopt;
  std::optional<Report> report;
  if (!RestsOnThinEvidence(capture.snapshot)) report = Dump(std::move(capture));
  // Some rules need the stacks.
  if (!report || RestsOnThinEvidence(report->snapshot))
    report = Dump(CaptureWaitsOlderThan(targets, kSuspiciousMs));
  // It is of one moment, and a run's report is not.
  report->cause.reset();
  report->overview.clear();
  return report;
}

TimeoutReport Pipeline::Timeout(Targets targets, const DatabaseSessions* sessions,
                                std::chrono::duration<double> limit,
                                const std::set<std::string>& reported) const {
  std::vector<std::string> still_standing;
  const auto analyse = [&](Report& report) {
    const Snapshot& snapshot = report.snapshot;
    report.findings = FindStuck(snapshot);
    if (report.findings.empty()) report.findings = {StallAtTimeout(snapshot, limit)};
    report.chains = WaitChains(snapshot, report.findings);
    report.shutdowns = ListShutdowns(snapshot);
    std::erase_if(report.findings, [&](const Finding& finding) {
      auto known = reported.find(OccurrenceOf(snapshot, finding));
      if (known == reported.end()) known = reported.find(OccurrenceIfProven(snapshot, finding));
      if (known != reported.end()) still_standing.push_back(*known);
      return known != reported.end();
    });
  };
  Report report =
      Run(BuildCapture(std::move(targets), {.objects = true, .sessions = sessions}), analyse);
  return {std::move(report), std::move(still_standing)};
}

Report Pipeline::History(const std::shared_ptr<Target>& target, OrderCollector& orders,
                         const HistoryOptions& options) const {
  const CaptureOptions wanted{.waits = false,
                              .history = true,
                              .orders = &orders,
                              .order_cycles = SearchOrdersOf(*target, orders, options)};
  Capture capture = BuildCapture({target}, wanted);
  Report report;
  if (HasHistoryToShow(capture.snapshot, options)) {
    report = Run(std::move(capture), [](Report& analysed) {
      analysed.findings = FindInHistory(analysed.snapshot);
      analysed.ruled_out = ListRuledOutOrders(analysed.snapshot);
    });
  } else {
    report.snapshot.blind_spots = std::move(capture.snapshot.blind_spots);
  }
  if (const auto& pairs = orders.nested_pairs(); pairs && !pairs->empty())
    report.hierarchy = ClassifyOrders(Resolve(CaptureNestedPairs(target, *pairs), resolve_));
  return report;
}

}  // namespace waitgraph
