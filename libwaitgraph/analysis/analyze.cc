#include "libwaitgraph/analysis/analyze.h"

#include <algorithm>
#include <iterator>

#include "libwaitgraph/analysis/hangs/causes.h"
#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/hangs/shutdowns.h"
#include "libwaitgraph/analysis/hangs/stalls.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/incidents/executor_cycles.h"
#include "libwaitgraph/analysis/incidents/history.h"
#include "libwaitgraph/analysis/orders/lock_order.h"
#include "libwaitgraph/analysis/services/exchanges.h"

namespace waitgraph {

std::vector<Finding> FindInHistory(const Snapshot& snapshot) {
  std::vector<Finding> findings = FindInIncidents(snapshot);
  std::ranges::move(FindExecutorCycles(snapshot), std::back_inserter(findings));
  std::ranges::move(FindLockOrders(snapshot), std::back_inserter(findings));
  std::ranges::move(FindInExchanges(snapshot), std::back_inserter(findings));
  return findings;
}

Report AnalyzeDump(Snapshot snapshot) {
  Report report{.snapshot = std::move(snapshot)};
  report.findings = FindStuck(report.snapshot);
  DropIdleLookalikes(report.snapshot, report.findings);
  if (report.findings.empty()) {
    if (std::optional<Finding> stall = FindStall(report.snapshot)) {
      report.findings.push_back(*std::move(stall));
    }
  }
  if (report.findings.empty()) report.cause = CauseRanking(report.snapshot).MostLikely();
  report.chains = WaitChains(report.snapshot, report.findings,
                             report.cause ? std::optional(report.cause->root) : std::nullopt);
  report.shutdowns = ListShutdowns(report.snapshot);
  std::ranges::move(FindInHistory(report.snapshot), std::back_inserter(report.findings));
  return report;
}

}  // namespace waitgraph
