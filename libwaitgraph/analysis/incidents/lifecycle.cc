#include "libwaitgraph/analysis/incidents/lifecycle.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/analysis/facts.h"
#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/report/advice.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

constexpr std::string_view kJoinAdvice =
    "close the object, wait for its tasks and join its worker, all before its destructor ends.";

struct LifecycleRule {
  IncidentKind incident;
  FindingKind kind;
  // {0} and {1} are the subjects, {2} is the event's text, and {3} is its thread.
  std::string_view summary;
  Relation act;                   // Of the thread, on the first subject.
  std::optional<Relation> other;  // Of the event's other thread.
  std::optional<Relation> rest;   // Of the first subject to the others.
  std::string_view advice;
};

constexpr LifecycleRule kLifecycleRules[] = {
    {IncidentKind::kWorkAfterClose,
     FindingKind::kLifecycle,
     "{0} accepted work after it was closed",
     Relation::kPosted,
     {},
     {},
     "test the closed flag and queue the task under one lock, and refuse the task if it is set."},
    {IncidentKind::kNotJoined,
     FindingKind::kLifecycle,
     "{0} was destroyed before it was joined",
     Relation::kDestroyed,
     {},
     {},
     kJoinAdvice},
    {IncidentKind::kTasksInFlight,
     FindingKind::kLifecycle,
     "{0} was destroyed with tasks in flight",
     Relation::kDestroyed,
     Relation::kRuns,
     {},
     "after closing, wait for the running tasks, and run or drop the queued ones."},
    {IncidentKind::kStaleTask,
     FindingKind::kLifecycle,
     "a task of an earlier generation ran on the reused {0}",
     Relation::kRan,
     Relation::kRuns,
     {},
     "drain the object before reusing it, or give each task the generation that queued it and drop "
     "the stale ones."},
    {IncidentKind::kSelfDetached,
     FindingKind::kLifecycle,
     "{0} was destroyed under its worker, which had detached itself",
     Relation::kDestroyed,
     Relation::kWorksFor,
     {},
     kOwnedWorkerAdvice},
    {IncidentKind::kDestroyedOnWorker,
     FindingKind::kWrongThread,
     "{0} was destroyed on its own worker {3}",
     Relation::kDestroyed,
     Relation::kCreated,
     {},
     kOwnedWorkerAdvice},
    {IncidentKind::kLenderDestroyed,
     FindingKind::kLifecycle,
     "{0} was destroyed while {1} still borrowed it",
     Relation::kDestroyed,
     {},
     Relation::kLentTo,
     "destroy the borrower first, or have it give back what it borrowed."},
    {IncidentKind::kUnloadedWithObject,
     FindingKind::kLifecycle,
     "plugin {2} was unloaded while its {0} lived",
     Relation::kUnloaded,
     {},
     {},
     "destroy a plugin's objects before dlclose, or let each keep the library loaded."},
    {IncidentKind::kUnloadedWithCallback,
     FindingKind::kLifecycle,
     "plugin {2} was unloaded with a callback of {0} in flight",
     Relation::kUnloaded,
     Relation::kRuns,
     {},
     "unsubscribe, wait until the callbacks have returned, and then dlclose."},
    {IncidentKind::kStepTooEarly,
     FindingKind::kLifecycle,
     "{0} started before {1} had completed",
     Relation::kRan,
     {},
     Relation::kAfter,
     "start the step from its prerequisite's completion, not from the call that begins that."},
    {IncidentKind::kStepReentered,
     FindingKind::kLifecycle,
     "{0} was entered again while invoking",
     Relation::kRan,
     Relation::kRuns,
     {},
     "mark the step as begun before invoking it, and post what it sets off instead of calling "
     "that."},
    {IncidentKind::kStepCompletedTwice,
     FindingKind::kLifecycle,
     "{0} completed twice",
     Relation::kCompleted,
     {},
     {},
     "let one path complete the step, chosen by an atomic exchange, and have the others wait."},
    {IncidentKind::kStepCycle,
     FindingKind::kLifecycle,
     "the declared order has a cycle through {0}",
     Relation::kOrdered,
     {},
     Relation::kAfter,
     "drop one of these prerequisites, or split a step in two."},
};

}  // namespace

std::optional<Finding> ExplainLifecycleEvent(const Snapshot& snapshot, const Incident& incident) {
  const LifecycleRule* rule =
      std::ranges::find(kLifecycleRules, incident.kind, &LifecycleRule::incident);
  if (rule == std::end(kLifecycleRules) || incident.subjects.empty()) return std::nullopt;
  const ResourceId subject = incident.subjects.front();
  const std::string what =
      fmt::format(fmt::runtime(rule->summary), DescribeResource(snapshot, subject),
                  DescribeResource(snapshot, incident.subjects.back()), incident.text,
                  DescribeActor(snapshot, incident.actor));
  Finding finding = FindingFrom(
      snapshot, incident, rule->kind,
      (rule->kind == FindingKind::kWrongThread ? "wrong thread: " : "lifecycle: ") + what);
  finding.facts = {{rule->act, incident.actor, subject, incident.stack}};
  if (rule->other && incident.other)
    finding.facts.push_back({*rule->other, *incident.other, subject});
  for (size_t i = 1; rule->rest && i < incident.subjects.size(); ++i) {
    finding.facts.push_back({*rule->rest, incident.actor, incident.subjects[i]});
  }
  if (incident.kind == IncidentKind::kStepCycle) {
    finding.facts.push_back({Relation::kAfter, incident.actor, subject});
  }
  finding.rule_name = NameOf(incident.kind);
  finding.advice = rule->advice;
  return finding;
}

}  // namespace waitgraph
