#include "libwaitgraph/report/narration.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

std::string_view RelationNameOf(const Fact& fact) {
  return SavedNameOf(fact.unknowns, "relation", fact.relation);
}

class Narrator {
 public:
  Narrator(const Snapshot& snapshot, const Paragraph& paragraph)
      : snapshot_(snapshot), paragraph_(paragraph) {}

  std::string Thing(const Fact& fact) const {
    return fact.resource ? DescribeResource(snapshot_, *fact.resource) : "something unknown";
  }

  std::string WaitQualifiers(const Fact& fact) const {
    const Actor& actor = snapshot_.actors[fact.actor];
    const auto wait = std::ranges::find_if(
        actor.waits, [&](const Wait& each) { return each.resource == fact.resource; });
    if (wait == actor.waits.end()) return "";
    const Resource& resource = snapshot_.resources[wait->resource];
    std::string words;
    if (wait->patience == Patience::kTimed) words += ", with a timeout";
    if (wait->patience == Patience::kRetried) words += ", with a timeout, again and again";
    if (wait->time_left_ms)
      words += fmt::format(", with {} left", DescribeDuration(*wait->time_left_ms));
    if (IsLock(resource.kind) && resource.need == Need::kUnknown) words += ", owner unknown";
    if (fact.confidence == Confidence::kInferred) words += " (inferred)";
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
            : fmt::format("one {} each", NounFor(snapshot_.resources[*head.resource]));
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
      case Relation::kAskedFor:
        return "asked for " + thing;
      case Relation::kUnlocked:
        return "unlocked " + thing;
      case Relation::kInitialised:
        return "initialised " + thing;
      case Relation::kWaitedOn:
        return "waited on " + thing;
      case Relation::kWaitedWithout:
        return "began a condition wait without " + thing;
      case Relation::kOrdered:
        return "gave a prerequisite to " + thing;
      default:
        if (head.relation == StandInFor(head.relation)) {
          return fmt::format("[{}]{}", RelationNameOf(head), head.resource ? " " + thing : "");
        }
        return fmt::format("{} {}", is_plural ? "are" : "is", DescribeActivity(actor));
    }
  }

  std::string Holder(const Fact& fact) const {
    std::string holder = DescribeActor(snapshot_, fact.actor);
    // For a past incident, it does not matter who has exited since.
    const bool is_about_now = IsAboutNow(paragraph_.facts.front().relation);
    const Activity activity =
        is_about_now ? snapshot_.actors[fact.actor].activity : Activity::kUnknown;
    const ProcessId process = snapshot_.actors[fact.actor].process;
    if (fact.resource && IsGlobal(KindOf(fact)) &&
        process != snapshot_.actors[paragraph_.actors.front()].process) {
      holder += " of " + DescribeProcess(snapshot_, process);
    }
    if (activity == Activity::kExited) holder += ", which has exited";
    if (activity == Activity::kLostInFork) holder += ", which was left behind by fork";
    return fact.confidence == Confidence::kInferred ? holder + " (inferred)" : holder;
  }

  std::string ServerDetail(const Fact& fact) const {
    switch (KindOf(fact)) {
      case ResourceKind::kThreadExit:
        return "";  // The resource's own name says it.
      case ResourceKind::kProcessExit:
        return snapshot_.resources[*fact.resource].holds.size() > 1 ? "such as " + Holder(fact)
                                                                    : "";
      case ResourceKind::kPipeData:
      case ResourceKind::kSocketData:
        return "to be written by " + Holder(fact);
      case ResourceKind::kPipeRoom:
      case ResourceKind::kSocketRoom:
        return "to be read by " + Holder(fact);
      case ResourceKind::kCondvarWaiters:
        return "still waited on by " + Holder(fact);
      case ResourceKind::kSessionReply:
        return "";
      case ResourceKind::kSessionClient:
        return "last used by " + Holder(fact);
      case ResourceKind::kTask:
        return snapshot_.actors[fact.actor].kind == ActorKind::kTask
                   ? ""
                   : "being run by " + Holder(fact);
      case ResourceKind::kDrain:
      case ResourceKind::kStep:
        if (snapshot_.actors[fact.actor].kind == ActorKind::kStep) return "";
        return (snapshot_.actors[fact.actor].kind == ActorKind::kTask ? "such as the queued "
                                                                      : "being run by ") +
               Holder(fact);
      default:
        return "served by " + Holder(fact);
    }
  }

  std::string Detail(const Fact& fact) const {
    const std::string_view taken = fact.stack ? ", taken" : "";
    const std::string actor = DescribeActor(snapshot_, fact.actor);
    switch (fact.relation) {
      case Relation::kHolds:
        return fmt::format("held by {}{}", Holder(fact), taken);
      case Relation::kReads:
        return fmt::format("held for reading by {}{}", Holder(fact), taken);
      case Relation::kQueued:
        return fmt::format("behind the queued writer {}", actor);
      case Relation::kServes:
        return ServerDetail(fact);
      case Relation::kMayWake:
        return fmt::format("which presumably only {} could end", actor);
      case Relation::kSignalled:
        return fmt::format("last signalled by {}", actor);
      case Relation::kSignalledNobody:
        return fmt::format("last signalled by {}, when nobody was waiting", actor);
      case Relation::kWhileHolding:
        if (fact.resource == paragraph_.facts.front().resource && fact.stack)
          return "which it had taken";
        return fmt::format("while holding {}{}", Thing(fact), taken);
      case Relation::kWhileServing:
        return fmt::format("from a task of {}", Thing(fact));
      case Relation::kServed:
        return "last served by " + actor;
      case Relation::kRuns:
        return fmt::format("while {} was running in it", actor);
      case Relation::kWorksFor:
        return fmt::format("while its worker {} was still running", actor);
      case Relation::kCreated:
        return fmt::format("which {} had created", actor);
      case Relation::kAfter:
        return "which comes after " + Thing(fact);
      case Relation::kLentTo:
        return "which was lent to " + Thing(fact);
      case Relation::kWith:
        return "with " + Thing(fact);
      case Relation::kNeededBack:
        return fmt::format("which {} needed back after a condition wait, taken", actor);
      case Relation::kUnlockedUnheld:
        return fmt::format("which {} had unlocked without holding it", actor);
      case Relation::kInitialisedInUse:
        return fmt::format("which {} had initialised again while it was in use", actor);
      case Relation::kDestroyedInUse:
        return fmt::format("which {} had destroyed while it was in use", actor);
      case Relation::kUsedDestroyed:
        return fmt::format("which {} had used after it was destroyed", actor);
      case Relation::kWaitedUnheld:
        return fmt::format("which {} had given to a condition wait without holding it", actor);
      case Relation::kMixedMutexes:
        return fmt::format("which {} had waited on with a second mutex", actor);
      default:
        return fmt::format("which {} also took", actor);
    }
  }

 private:
  ResourceKind KindOf(const Fact& fact) const {
    return fact.resource ? snapshot_.resources[*fact.resource].kind : ResourceKind::kExecutor;
  }

  const Snapshot& snapshot_;
  const Paragraph& paragraph_;
};

}  // namespace

bool SpansProcesses(const Snapshot& snapshot, std::span<const Fact> facts) {
  const auto process_of = [&](const Fact& fact) {
    return DescribeProcess(snapshot, snapshot.actors[fact.actor].process);
  };
  return std::ranges::any_of(
      facts, [&](const Fact& fact) { return process_of(fact) != process_of(facts.front()); });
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

std::string DescribeDetail(const Snapshot& snapshot, const Paragraph& paragraph, const Fact& fact) {
  return Narrator(snapshot, paragraph).Detail(fact);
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

std::string_view VerbFor(const Fact& fact) {
  switch (fact.relation) {
    // clang-format off
    case Relation::kWaitsToRead: return "waits to read";
    case Relation::kRelocks: return "needs back";
    case Relation::kCalled: return "calls";
    case Relation::kJoined: return "joins";
    case Relation::kTook: case Relation::kAlsoTook: return "takes";
    case Relation::kTookToRead: return "reads";
    case Relation::kReached: return "expected on";
    case Relation::kHolds: case Relation::kWhileHolding: return "held by";
    case Relation::kReads: return "read by";
    case Relation::kQueued: return "queued writer";
    case Relation::kServes: case Relation::kWhileServing: return "needs";
    case Relation::kMayWake: return "presumably needs";
    case Relation::kSignalled: return "last signalled by";
    case Relation::kSignalledNobody: return "signalled too early by";
    case Relation::kPosted: return "posts to";
    case Relation::kRan: return "runs";
    case Relation::kCompleted: return "completes";
    case Relation::kDestroyed: return "destroys";
    case Relation::kUnloaded: return "unloads the code of";
    case Relation::kSuspended: return "suspends";
    case Relation::kUsed: return "uses";
    case Relation::kOrdered: return "orders";
    case Relation::kServed: return "last served by";
    case Relation::kRuns: return "in use by";
    case Relation::kWorksFor: return "owns";
    case Relation::kCreated: return "created by";
    case Relation::kAfter: return "comes after";
    case Relation::kLentTo: return "lent to";
    case Relation::kAskedFor: return "asks again for";
    case Relation::kUnlocked: return "unlocks";
    case Relation::kInitialised: return "initialises";
    case Relation::kWaitedOn: return "waits on";
    case Relation::kWaitedWithout: return "waits without";
    case Relation::kWith: return "let go by";
    case Relation::kNeededBack: return "needed back by";
    case Relation::kUnlockedUnheld: return "wrongly unlocked by";
    case Relation::kInitialisedInUse: return "initialised again by";
    case Relation::kDestroyedInUse: return "destroyed by";
    case Relation::kUsedDestroyed: case Relation::kWaitedUnheld:
    case Relation::kMixedMutexes: return "misused by";
    case Relation::kIs: case Relation::kWaits: return "waits";
      // clang-format on
  }
  return RelationNameOf(fact);
}

}  // namespace waitgraph
