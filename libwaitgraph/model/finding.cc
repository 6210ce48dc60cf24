#include "libwaitgraph/model/finding.h"

#include <algorithm>

namespace waitgraph {
namespace {

// Format 1 saves a kind and a name, and the rules that share those have the same traits. The one
// exception is a post to a dead executor, which only its first relation tells from a wait for one.
uint32_t TraitsOfSavedRule(const Finding& finding) {
  if (!IsUnderstood(finding)) return 0;
  if (finding.kind == FindingKind::kDeadExecutor && !finding.facts.empty() &&
      finding.facts.front().relation == Relation::kPosted) {
    return RowOf(Rule::kPostToStopped).traits;
  }
  for (const RuleRow& row : kRules) {
    if (row.kind == finding.kind && row.name == finding.rule_name) return row.traits;
  }
  return 0;
}

}  // namespace

void SetRule(Finding& finding, Rule rule) {
  const RuleRow& row = RowOf(rule);
  finding.rule = rule;
  finding.kind = row.kind;
  finding.severity = row.severity;
  finding.rule_name = row.name;
}

bool IsPrediction(const Finding& finding) {
  if (finding.severity != Severity::kHint) return finding.severity == Severity::kWarning;
  return std::ranges::any_of(kRules, [&](const RuleRow& row) {
    return row.kind == finding.kind && row.severity == Severity::kWarning;
  });
}

uint32_t RuleTraitsOf(const Finding& finding) {
  return finding.rule ? RowOf(*finding.rule).traits : TraitsOfSavedRule(finding);
}

}  // namespace waitgraph
