#include "libwaitgraph/analysis/services/exchanges.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/leases.h"
#include "libwaitgraph/analysis/services/service_orders.h"

namespace waitgraph {

bool HasExchanges(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.incidents, IsExchange, &Incident::kind);
}

std::vector<Finding> FindInExchanges(const Snapshot& snapshot) {
  if (!HasExchanges(snapshot)) return {};
  std::vector<Finding> findings = FindServiceOrders(snapshot);
  std::ranges::move(FindLateCallees(snapshot), std::back_inserter(findings));
  return findings;
}

void AddFindingsInExchanges(Report& report) {
  std::vector<Finding> found = FindInExchanges(report.snapshot);
  if (found.empty()) return;
  std::set<std::string> known;
  for (const Finding& finding : report.findings) known.insert(IdentityOf(report.snapshot, finding));
  for (Finding& finding : found) {
    if (!known.contains(IdentityOf(report.snapshot, finding)))
      report.findings.push_back(std::move(finding));
  }
}

}  // namespace waitgraph
