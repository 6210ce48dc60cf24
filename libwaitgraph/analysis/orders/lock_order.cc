#include "libwaitgraph/analysis/orders/lock_order.h"

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"

namespace waitgraph {
namespace {

// Another worker could have been given one of the tasks.
bool IsRuledOut(const OrderCycle& cycle) {
  return cycle.excuse && cycle.excuse != Excuse::kOneWorker;
}

Rule RuleOfOrder(const OrderCycle& cycle) {
  if (IsRuledOut(cycle)) return Rule::kRuledOutOrder;
  const auto holders = std::ranges::count_if(
      cycle.edges, [](const OrderEdge& edge) { return edge.held.has_value(); });
  const bool has_queued_writer = holders < std::ssize(cycle.edges);
  if (!has_queued_writer) return Rule::kInvertedOrder;
  // A lone holder closes the cycle by wanting what it holds.
  return holders == 1 ? Rule::kRepeatedReadLock : Rule::kOrderBehindWriter;
}

Finding ExplainOrder(const OrderCycle& cycle) {
  Finding finding = NewFinding(RuleOfOrder(cycle), Confidence::kProven);
  finding.count = cycle.count;
  if (IsRuledOut(cycle)) finding.particulars.excuse = cycle.excuse;
  finding.particulars.has_one_worker = cycle.excuse == Excuse::kOneWorker;
  for (const OrderEdge& edge : cycle.edges) {
    finding.culprits.push_back(edge.actor);
    finding.facts.push_back({edge.is_shared ? Relation::kTookToRead : Relation::kTook, edge.actor,
                             edge.lock, edge.stack});
    if (!edge.held) continue;
    finding.facts.push_back(
        {Relation::kWhileHolding, edge.actor, edge.held->lock, edge.held->stack});
    finding.particulars.locks.push_back(edge.held->lock);
  }
  return finding;
}

std::vector<Finding> ExplainAll(const Snapshot& snapshot, bool excused) {
  std::vector<Finding> findings;
  for (const OrderCycle& cycle : snapshot.order_cycles) {
    if (IsRuledOut(cycle) == excused) findings.push_back(ExplainOrder(cycle));
  }
  return findings;
}

}  // namespace

std::vector<Finding> FindLockOrders(const Snapshot& snapshot) {
  return ExplainAll(snapshot, false);
}

std::vector<Finding> ListRuledOutOrders(const Snapshot& snapshot) {
  return ExplainAll(snapshot, true);
}

}  // namespace waitgraph
