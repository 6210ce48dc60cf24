#include "libwaitgraph/report/sentences.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

class Narrator {
 public:
  Narrator(const Snapshot& snapshot, const Paragraph& paragraph)
      : snapshot_(snapshot), paragraph_(paragraph) {}

  std::string Thing(const Fact& step) const {
    return step.resource ? DescribeResource(snapshot_, *step.resource) : "something unknown";
  }

  std::string WaitQualifiers(const Fact& step) const {
    const Actor& actor = snapshot_.actors[step.actor];
    const auto wait = std::ranges::find_if(
        actor.waits, [&](const Wait& each) { return each.resource == step.resource; });
    if (wait == actor.waits.end()) return "";
    const Resource& resource = snapshot_.resources[wait->resource];
    std::string words;
    if (wait->patience == Patience::kTimed) words += ", with a timeout";
    if (wait->patience == Patience::kRetried) words += ", with a timeout, again and again";
    if (wait->time_left_ms)
      words += fmt::format(", with {} left", DescribeDuration(*wait->time_left_ms));
    if (IsLock(resource.kind) && resource.need == Need::kUnknown) words += ", owner unknown";
    if (step.confidence == Confidence::kInferred) words += " (inferred)";
    return words;
  }

  std::string Predicate() const {
    const Fact& head = paragraph_.facts.front();
    const Actor& actor = snapshot_.actors[head.actor];
    const bool is_plural = paragraph_.actors.size() > 1;
    const std::string_view wait = is_plural ? "wait" : "waits";
    const std::string thing =
        paragraph_.has_one_resource || !head.resource
            ? Thing(head)
            : fmt::format("one {} each", NounFor(snapshot_.resources[*head.resource].kind));
    switch (head.relation) {
      case Relation::kWaits:
        if (actor.kind == ActorKind::kTask && actor.tid != 0 &&
            KindOf(head) == ResourceKind::kExecutor) {
          return fmt::format("{} {} in order to resume", is_plural ? "need" : "needs", thing);
        }
        if (KindOf(head) == ResourceKind::kSessionClient) {
          return fmt::format("is {}, until its client goes on", actor.system_call);
        }
        return fmt::format("{} for {}{}", wait, thing, WaitQualifiers(head));
      case Relation::kWaitsToRead:
        return fmt::format("{} to read {}{}", wait, thing, WaitQualifiers(head));
      case Relation::kRelocks:
        return fmt::format("{} {} back to leave a condition wait", is_plural ? "need" : "needs",
                           thing);
      case Relation::kCalled:
        return fmt::format("called {} and waited", thing);
      case Relation::kJoined:
        return head.resource ? "waited for " + thing : "joined itself";
      case Relation::kTook:
        return "took " + thing;
      case Relation::kTookToRead:
        return fmt::format("took {} for reading", thing);
      case Relation::kReached:
        return head.resource ? "was expected on " + thing : "reached an annotation";
      case Relation::kPosted:
        return "posted to " + thing;
      case Relation::kRan:
        return (KindOf(head) == ResourceKind::kStep ? "started " : "used ") + thing;
      case Relation::kCompleted:
        return "completed " + thing;
      case Relation::kDestroyed:
        return "destroyed " + thing;
      case Relation::kUnloaded:
        return "unloaded the code of " + thing;
      case Relation::kSuspended:
        return "suspended " + thing;
      case Relation::kUsed:
        return "used " + thing;
      case Relation::kOrdered:
        return "gave a prerequisite to " + thing;
      default:
        return fmt::format("{} {}", is_plural ? "are" : "is", DescribeActivity(actor));
    }
  }

  std::string Holder(const Fact& step) const {
    std::string holder = DescribeActor(snapshot_, step.actor);
    // For a past event, it does not matter who has exited since.
    const bool is_about_now = paragraph_.facts.front().relation <= Relation::kRelocks;
    const Activity activity =
        is_about_now ? snapshot_.actors[step.actor].activity : Activity::kUnknown;
    const ProcessId process = snapshot_.actors[step.actor].process;
    if (step.resource && IsGlobal(KindOf(step)) &&
        process != snapshot_.actors[paragraph_.actors.front()].process) {
      holder += " of " + DescribeProcess(snapshot_, process);
    }
    if (activity == Activity::kExited) holder += ", which has exited";
    if (activity == Activity::kLostInFork) holder += ", which was left behind by fork";
    return step.confidence == Confidence::kInferred ? holder + " (inferred)" : holder;
  }

  std::string ServerDetail(const Fact& step) const {
    switch (KindOf(step)) {
      case ResourceKind::kThreadExit:
        return "";  // The resource's own name says it.
      case ResourceKind::kProcessExit:
        return snapshot_.resources[*step.resource].holds.size() > 1 ? "such as " + Holder(step)
                                                                    : "";
      case ResourceKind::kPipeData:
      case ResourceKind::kSocketData:
        return "to be written by " + Holder(step);
      case ResourceKind::kPipeRoom:
      case ResourceKind::kSocketRoom:
        return "to be read by " + Holder(step);
      case ResourceKind::kCondvarWaiters:
        return "still waited on by " + Holder(step);
      case ResourceKind::kSessionReply:
        return "";
      case ResourceKind::kSessionClient:
        return "last used by " + Holder(step);
      case ResourceKind::kTask:
        return snapshot_.actors[step.actor].kind == ActorKind::kTask
                   ? ""
                   : "being run by " + Holder(step);
      case ResourceKind::kDrain:
      case ResourceKind::kStep:
        if (snapshot_.actors[step.actor].kind == ActorKind::kStep) return "";
        return (snapshot_.actors[step.actor].kind == ActorKind::kTask ? "such as the queued "
                                                                      : "being run by ") +
               Holder(step);
      default:
        return "served by " + Holder(step);
    }
  }

  std::string Detail(const Fact& step) const {
    const std::string_view taken = step.stack ? ", taken" : "";
    const std::string actor = DescribeActor(snapshot_, step.actor);
    switch (step.relation) {
      case Relation::kHolds:
        return fmt::format("held by {}{}", Holder(step), taken);
      case Relation::kReads:
        return fmt::format("held for reading by {}{}", Holder(step), taken);
      case Relation::kQueued:
        return fmt::format("behind the queued writer {}", actor);
      case Relation::kServes:
        return ServerDetail(step);
      case Relation::kMayWake:
        return fmt::format("which presumably only {} could end", actor);
      case Relation::kSignalled:
        return fmt::format("last signalled by {}", actor);
      case Relation::kSignalledNobody:
        return fmt::format("last signalled by {}, when nobody was waiting", actor);
      case Relation::kWhileHolding:
        if (step.resource == paragraph_.facts.front().resource && step.stack)
          return "which it had taken";
        return fmt::format("while holding {}{}", Thing(step), taken);
      case Relation::kWhileServing:
        return fmt::format("from a task of {}", Thing(step));
      case Relation::kServed:
        return "last served by " + actor;
      case Relation::kRuns:
        return fmt::format("while {} was running in it", actor);
      case Relation::kWorksFor:
        return fmt::format("while its worker {} was still running", actor);
      case Relation::kCreated:
        return fmt::format("which {} had created", actor);
      case Relation::kAfter:
        return "which comes after " + Thing(step);
      case Relation::kLentTo:
        return "which was lent to " + Thing(step);
      default:
        return fmt::format("which {} also took", actor);
    }
  }

 private:
  ResourceKind KindOf(const Fact& step) const {
    return step.resource ? snapshot_.resources[*step.resource].kind : ResourceKind::kExecutor;
  }

  const Snapshot& snapshot_;
  const Paragraph& paragraph_;
};

}  // namespace

std::string Headline(const Finding& finding) {
  return fmt::format("{}{}{}{}", finding.is_new == false ? "known " : "",
                     finding.severity == Severity::kWarning ? "warning: "
                     : finding.is_new == false              ? "error: "
                                                            : "",
                     finding.summary,
                     finding.count > 1 ? fmt::format(" ({} times)", finding.count) : "");
}

std::vector<std::string> Remarks(const Snapshot& snapshot, const Finding& finding) {
  std::vector<std::string> remarks = finding.remarks;
  if (finding.victim && finding.culprits.size() > 1) {
    remarks.push_back(fmt::format("Cheapest to abort: {}, as {}.",
                                  DescribeActor(snapshot, finding.victim->actor),
                                  finding.victim->reason));
  }
  return remarks;
}

std::string Verdict(const Report& report) {
  const std::vector<Finding>& findings = report.findings;
  if (findings.empty())
    return report.snapshot.blind_spots.empty() && report.snapshot.unseen.empty()
               ? "no findings"
               : "no findings in what could be seen";
  const auto errors =
      static_cast<size_t>(std::ranges::count(findings, Severity::kError, &Finding::severity));
  const auto known = std::ranges::count(findings, std::optional(false), &Finding::is_new);
  return fmt::format("{} and {}{}", Counted(errors, "error"),
                     Counted(findings.size() - errors, "warning"),
                     known > 0 ? fmt::format(", of which the baseline has {}", known) : "");
}

std::vector<std::string> DescribeSuppressions(const Report& report) {
  std::vector<std::string> lines;
  lines.reserve(report.suppressions.size());
  for (const Suppression& rule : report.suppressions) {
    lines.push_back(
        rule.count > 0
            ? fmt::format("suppressed {} by {}:{}", Counted(rule.count, "finding"), rule.kind,
                          rule.pattern)
            : fmt::format("nothing matched the suppression {}:{}", rule.kind, rule.pattern));
  }
  return lines;
}

std::string_view CaveatOf(const Stack& stack, size_t shown) {
  if (stack.is_cut_short) {
    return SiteIndex(stack) < stack.frames.size()
               ? "(stack cut short)"
               : "(the caller is unknown; building with -fno-omit-frame-pointer helps)";
  }
  return stack.is_first_seen && shown > 1 ? "(the first stack seen at this site)" : "";
}

bool SpansProcesses(const Snapshot& snapshot, std::span<const Fact> facts) {
  const auto process_of = [&](const Fact& step) {
    return DescribeProcess(snapshot, snapshot.actors[step.actor].process);
  };
  return std::ranges::any_of(
      facts, [&](const Fact& step) { return process_of(step) != process_of(facts.front()); });
}

std::string DescribeSubject(const Snapshot& snapshot, const Paragraph& paragraph,
                            bool with_process) {
  const std::string group = DescribeGroup(snapshot, paragraph.actors);
  return with_process
             ? group + " of " +
                   DescribeProcess(snapshot, snapshot.actors[paragraph.actors.front()].process)
             : group;
}

std::string DescribeHead(const Snapshot& snapshot, const Paragraph& paragraph) {
  return Narrator(snapshot, paragraph).Predicate();
}

std::string DescribeDetail(const Snapshot& snapshot, const Paragraph& paragraph, const Fact& step) {
  return Narrator(snapshot, paragraph).Detail(step);
}

std::string DescribeBlocked(const Snapshot& snapshot, const Paragraph& paragraph) {
  const Fact& wait = paragraph.facts.front();
  const Resource* resource = wait.resource ? &snapshot.resources[*wait.resource] : nullptr;
  const bool is_join = resource != nullptr && resource->kind == ResourceKind::kThreadExit &&
                       resource->holds.size() == 1;
  std::string words = is_join ? "joining " + DescribeActor(snapshot, resource->holds.front().actor)
                              : "waiting for " + Narrator(snapshot, paragraph).Thing(wait);
  const Frame* site = SiteOf(snapshot, wait.stack);
  if (site == nullptr) return words;
  return fmt::format("{} in {} at {}", words, ShortFunctionName(*site), DescribeLocation(*site));
}

}  // namespace waitgraph
