#include "libwaitgraph/analysis/orders/lock_order.h"

#include <fmt/format.h>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/report/advice.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

std::string_view ReasonFor(Excuse excuse) {
  switch (excuse) {
    case Excuse::kGate:
      return "a common outer lock guards it";
    case Excuse::kGivesUp:
      return "one side only tries the lock, or has a timeout";
    case Excuse::kOneThread:
      return "it needs one thread in two places at once";
    case Excuse::kSequence:
      return "thread creation and join put its sides in sequence";
    case Excuse::kReaders:
      return "readers alone form it";
    case Excuse::kOtherLock:
      break;
  }
  return "it joins an old lock with a new one at the same address";
}

Finding Explain(const Snapshot& snapshot, const OrderCycle& cycle) {
  Finding finding = NewFinding(FindingKind::kLockOrder, Confidence::kProven);
  finding.count = cycle.count;
  std::vector<std::string> locks;
  for (const OrderEdge& edge : cycle.edges) {
    finding.culprits.push_back(edge.actor);
    finding.facts.push_back({edge.is_shared ? Relation::kTookToRead : Relation::kTook, edge.actor,
                             edge.lock, edge.stack});
    if (!edge.held) continue;
    finding.facts.push_back(
        {Relation::kWhileHolding, edge.actor, edge.held->lock, edge.held->stack});
    locks.push_back(DescribeResource(snapshot, edge.held->lock));
  }
  const std::string place = DescribeProcessesOf(snapshot, finding.culprits);
  if (cycle.excuse) {
    finding.summary = fmt::format("a cycle of {} in {}, because {}", JoinWords(locks), place,
                                  ReasonFor(*cycle.excuse));
    return finding;
  }
  finding.summary = fmt::format("lock order that can deadlock: {}, in {}", JoinWords(locks), place);
  if (locks.size() < cycle.edges.size()) {
    finding.remarks.emplace_back(
        "A reader waits behind a queued writer, since the rwlock prefers writers.");
  }
  finding.advice = AdviceFor(snapshot, finding);
  return finding;
}

std::vector<Finding> ExplainAll(const Snapshot& snapshot, bool excused) {
  std::vector<Finding> findings;
  for (const OrderCycle& cycle : snapshot.order_cycles) {
    if (cycle.excuse.has_value() == excused) findings.push_back(Explain(snapshot, cycle));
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
