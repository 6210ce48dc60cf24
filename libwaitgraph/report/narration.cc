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

std::string_view DescribeStanding(Standing standing) {
  switch (standing) {
    case Standing::kInterrupted:
      return ", in the code that a signal has interrupted";
    case Standing::kYielded:
      return ", in a fiber or coroutine that has yielded";
    case Standing::kReturned:
    case Standing::kLeftBehind:
      return ", for a function that has since returned";
    case Standing::kOutOfSight:
      return ", which is in no function that would release it";
    case Standing::kAmongFibers:
      break;
  }
  return "";
}

class Narrator {
 public:
  Narrator(const Snapshot& snapshot, const Paragraph& paragraph)
      : snapshot_(snapshot), paragraph_(paragraph) {}

  std::string Thing(const Fact& fact) const {
    return fact.resource ? DescribeResource(snapshot_, *fact.resource) : "something unknown";
  }

  std::string Things(const Fact& head) const {
    const size_t count = paragraph_.resource_count;
    if (count == 1 || !head.resource) return Thing(head);
    return fmt::format("one {} each{}", NounFor(snapshot_.resources[*head.resource]),
                       count < paragraph_.actors.size() ? fmt::format(", out of {}", count) : "");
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
    if (resource.kind == ResourceKind::kLibraryCall && resource.need == Need::kAny &&
        resource.holds.empty()) {
      words += ", and no thread is seen to be at that";
    }
    if (fact.confidence == Confidence::kInferred) words += " (inferred)";
    return words;
  }

  // A library's own kind of lock already says where its waiter is.
  std::string LibraryCallOf(const Fact& wait) const {
    const std::optional<BlockedCall>& call = snapshot_.actors[wait.actor].library_call;
    const ResourceKind kind = KindOf(wait);
    const bool says_where =
        IsLock(kind) && kind != ResourceKind::kMutex && kind != ResourceKind::kRwlock;
    return call && !says_where ? " in " + call->function : "";
  }

  static std::string WaitVerb(const Actor& actor, bool is_plural) {
    return std::string(SpinsOnLock(actor) ? "spin" : "wait") + (is_plural ? "" : "s");
  }

  std::string Predicate() const {
    const Fact& head = paragraph_.facts.front();
    const Actor& actor = snapshot_.actors[head.actor];
    const bool is_plural = paragraph_.actors.size() > 1;
    const std::string wait = WaitVerb(actor, is_plural);
    const std::string thing = Things(head);
    switch (head.relation) {
      case Relation::kWaits:
        if (actor.kind == ActorKind::kTask && actor.tid != 0 &&
            KindOf(head) == ResourceKind::kExecutor) {
          return fmt::format("{} {} in order to resume", is_plural ? "need" : "needs", thing);
        }
        if (KindOf(head) == ResourceKind::kSessionClient) {
          return fmt::format("is {}, until its client goes on", actor.system_call);
        }
        return fmt::format("{}{} for {}{}", wait, LibraryCallOf(head), thing, WaitQualifiers(head));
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
      case Relation::kWasHeld:
        return "had been held up";
      case Relation::kOrdered:
        return "gave a prerequisite to " + thing;
      default:
        if (head.relation == StandInFor(head.relation)) {
          return fmt::format("[{}]{}", RelationNameOf(head), head.resource ? " " + thing : "");
        }
        return fmt::format("{} {}{}", is_plural ? "are" : "is", DescribeActivity(actor),
                           actor.library_call ? ", inside " + actor.library_call->function : "");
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
    if (activity == Activity::kExited)
      holder +=
          snapshot_.processes[process].was_killed ? ", which was killed" : ", which has exited";
    if (activity == Activity::kLostInFork) holder += ", which was left behind by fork";
    if (is_about_now) holder += StandingOf(fact);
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
      case ResourceKind::kLibraryCall:
        return (snapshot_.resources[*fact.resource].holds.size() > 1 ? "which may need "
                                                                     : "which needs ") +
               Holder(fact);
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
        if (KindOf(fact) == ResourceKind::kExecutor) return "last given work by " + Holder(fact);
        return "last signalled by " + Holder(fact);
      case Relation::kSoleSignaller:
        return fmt::format("only ever signalled by {}, last", Holder(fact));
      case Relation::kSignalledEarly:
        return fmt::format("signalled too early by {}, when nobody was waiting", actor);
      case Relation::kNeverSignalled:
        return "which has never been signalled";
      case Relation::kLeftByFork:
        return "after the fork";
      case Relation::kSignalledNobody:
        return fmt::format("last signalled by {}, when nobody was waiting", Holder(fact));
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
  std::string_view StandingOf(const Fact& fact) const {
    if (!fact.resource) return "";
    const std::vector<Hold>& holds = snapshot_.resources[*fact.resource].holds;
    const auto hold = std::ranges::find(holds, fact.actor, &Hold::actor);
    return hold != holds.end() && hold->standing ? DescribeStanding(*hold->standing) : "";
  }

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

std::string DescribeSubject(const Snapshot& snapshot, const Paragraph& paragraph, bool with_process,
                            size_t limit) {
  const std::string group = DescribeGroup(snapshot, paragraph.actors, limit);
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
  return words + DescribeSite(snapshot, wait);
}

std::string DescribeSite(const Snapshot& snapshot, const Fact& fact) {
  const Frame* site = SiteOf(snapshot, fact.stack);
  if (site == nullptr) return "";
  return fmt::format(" in {} at {}", ShortFunctionName(*site), DescribeLocation(*site));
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
    case Relation::kSignalled: case Relation::kSignalledNobody: return "last signalled by";
    case Relation::kSoleSignaller: return "only signalled by";
    case Relation::kSignalledEarly: return "signalled too early by";
    case Relation::kNeverSignalled: return "never woken";
    case Relation::kLeftByFork: return "fork left behind";
    case Relation::kPosted: return "posts to";
    case Relation::kRan: return "runs";
    case Relation::kCompleted: return "completes";
    case Relation::kDestroyed: return "destroys";
    case Relation::kUnloaded: return "unloads the code of";
    case Relation::kSuspended: return "suspends";
    case Relation::kUsed: return "uses";
    case Relation::kWasHeld: return "held up";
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
