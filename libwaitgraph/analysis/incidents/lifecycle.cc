#include "libwaitgraph/analysis/incidents/lifecycle.h"

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"

namespace waitgraph {
namespace {

struct LifecycleRule {
  IncidentKind incident;
  Rule rule;
  Relation act;                   // Of the thread, on the first subject.
  std::optional<Relation> other;  // Of the incident's other thread.
  std::optional<Relation> rest;   // Of the first subject to the others.
};

constexpr LifecycleRule kLifecycleRules[] = {
    {IncidentKind::kWorkAfterClose, Rule::kWorkAfterClose, Relation::kPosted},
    {IncidentKind::kNotJoined, Rule::kNotJoined, Relation::kDestroyed},
    {IncidentKind::kTasksInFlight, Rule::kTasksInFlight, Relation::kDestroyed, Relation::kRuns},
    {IncidentKind::kStaleTask, Rule::kStaleTask, Relation::kRan, Relation::kRuns},
    {IncidentKind::kSelfDetached, Rule::kSelfDetached, Relation::kDestroyed, Relation::kWorksFor},
    {IncidentKind::kDestroyedOnWorker, Rule::kDestroyedOnWorker, Relation::kDestroyed,
     Relation::kCreated},
    {IncidentKind::kLenderDestroyed,
     Rule::kLenderDestroyed,
     Relation::kDestroyed,
     {},
     Relation::kLentTo},
    {IncidentKind::kUnloadedWithObject, Rule::kUnloadedWithObject, Relation::kUnloaded},
    {IncidentKind::kUnloadedWithCallback, Rule::kUnloadedWithCallback, Relation::kUnloaded,
     Relation::kRuns},
    {IncidentKind::kStepTooEarly, Rule::kStepTooEarly, Relation::kRan, {}, Relation::kAfter},
    {IncidentKind::kStepReentered, Rule::kStepReentered, Relation::kRan, Relation::kRuns},
    {IncidentKind::kStepCompletedTwice, Rule::kStepCompletedTwice, Relation::kCompleted},
    {IncidentKind::kStepCycle, Rule::kStepCycle, Relation::kOrdered, {}, Relation::kAfter},
};

}  // namespace

std::optional<Finding> ExplainLifecycleIncident(const Incident& incident) {
  const LifecycleRule* row =
      std::ranges::find(kLifecycleRules, incident.kind, &LifecycleRule::incident);
  if (row == std::end(kLifecycleRules) || incident.subjects.empty()) return std::nullopt;
  const ResourceId subject = incident.subjects.front();
  Finding finding = FindingFrom(incident, row->rule);
  finding.facts = {{row->act, incident.actor, subject, incident.stack}};
  if (row->other && incident.other)
    finding.facts.push_back({*row->other, *incident.other, subject});
  for (size_t i = 1; row->rest && i < incident.subjects.size(); ++i) {
    finding.facts.push_back({*row->rest, incident.actor, incident.subjects[i]});
  }
  if (row->rule == Rule::kStepCycle)
    finding.facts.push_back({Relation::kAfter, incident.actor, subject});
  return finding;
}

}  // namespace waitgraph
