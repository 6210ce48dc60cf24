#include "libwaitgraph/report/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/narration.h"

namespace waitgraph {
namespace {

// "main" (4121), in Shutdown(),
std::string NameWithSite(const Snapshot& snapshot, ActorId id) {
  const std::optional<StackId> stack = snapshot.actors[id].stack;
  const Frame* site = SiteOf(snapshot, stack);
  // The user's own function says more than the one inside a library without line information.
  for (const Frame& frame :
       stack ? std::span(snapshot.stacks[*stack].frames) : std::span<const Frame>()) {
    if (site != nullptr && site->file.empty() && !frame.is_library && !frame.file.empty())
      site = &frame;
  }
  std::string name = DescribeActor(snapshot, id);
  if (site == nullptr || site->function.empty()) return name;
  return fmt::format("{}, in {},", name, ShortFunctionName(*site));
}

std::string DescribeDoing(const Snapshot& snapshot, ActorId id) {
  const Actor& actor = snapshot.actors[id];
  Fact fact{.actor = id};
  if (!actor.waits.empty()) {
    fact.relation = actor.waits.front().is_shared ? Relation::kWaitsToRead : Relation::kWaits;
    fact.resource = actor.waits.front().resource;
  }
  return DescribeHead(snapshot, {.actors = {id}, .facts = {&fact, 1}});
}

std::string_view EvidenceOf(CauseKind kind) {
  switch (kind) {
    case CauseKind::kLooping:
      return ", round one loop in which nothing changes";
    case CauseKind::kUnansweredCall:
      return ", which is idle, so its task has ended or been lost without answering";
    case CauseKind::kAloneAfterFork:
      return ", in a forked child, where no other thread is left to end that";
    case CauseKind::kEarlySignal:
      return ", which was signalled before this wait began";
    case CauseKind::kSignallersBehind:
      return ", which only threads that now wait for it have signalled";
    case CauseKind::kOwnSignalsOnly:
      return ", which no other thread has signalled";
    case CauseKind::kSignallersExited:
      return ", which only threads that have exited have signalled";
    case CauseKind::kNeverSignalled:
      return ", which was never signalled";
    default:
      return "";
  }
}

std::string DescribeFollower(const Snapshot& snapshot, const Cause& cause) {
  if (!cause.follower || !cause.needed) return "";
  const std::string follower = NameWithSite(snapshot, *cause.follower);
  const ResourceKind kind = snapshot.resources[*cause.needed].kind;
  if (kind == ResourceKind::kThreadExit) return fmt::format("; {} joins it", follower);
  // A shell or a test runner, which adds nothing.
  if (kind == ResourceKind::kProcessExit) return "";
  return fmt::format("; {} waits for {}{}", follower, IsLock(kind) ? "its " : "",
                     IsLock(kind) && DescribeResource(snapshot, *cause.needed).starts_with("the ")
                         ? DescribeResource(snapshot, *cause.needed).substr(4)
                         : DescribeResource(snapshot, *cause.needed));
}

std::string DescribeRoot(const Snapshot& snapshot, const Cause& cause) {
  const Actor& root = snapshot.actors[cause.root];
  const bool keeps_waking = root.is_busy && root.activity != Activity::kRunning;
  return fmt::format("{} {}{}{}", NameWithSite(snapshot, cause.root),
                     keeps_waking ? "keeps being woken" : DescribeDoing(snapshot, cause.root),
                     EvidenceOf(cause.kind), DescribeFollower(snapshot, cause));
}

// Go and the JVM alone know whether their threads are idle.
const BlindSpot* ManagedThreadsOf(const Snapshot& snapshot, const Cause& cause) {
  const int32_t pid = snapshot.processes[snapshot.actors[cause.root].process].pid;
  const auto spot = std::ranges::find_if(snapshot.blind_spots, [&](const BlindSpot& it) {
    return it.pid == pid &&
           (it.kind == BlindSpotKind::kGoroutines || it.kind == BlindSpotKind::kJavaThreads);
  });
  return spot != snapshot.blind_spots.end() ? &*spot : nullptr;
}

bool IsStateKnown(const Snapshot& snapshot, const Cause& cause) {
  const Activity activity = snapshot.actors[cause.root].activity;
  return ManagedThreadsOf(snapshot, cause) == nullptr && activity != Activity::kUnknown &&
         activity != Activity::kRunning;
}

}  // namespace

std::string DescribeCause(const Snapshot& snapshot, const Cause& cause) {
  std::string_view outlook;
  if (cause.kind == CauseKind::kWorking) outlook = "it may still be making progress: ";
  if (cause.kind == CauseKind::kAtRest && IsStateKnown(snapshot, cause))
    outlook = "it looks idle: ";
  return fmt::format("{}{}", outlook, DescribeRoot(snapshot, cause));
}

std::string_view AdviceFor(const Snapshot& snapshot, const Cause& cause) {
  switch (cause.kind) {
    case CauseKind::kWorking:
      return "if this work is only slow, allow it more time. If not, find out why it does not end.";
    case CauseKind::kLooping:
      return "find out what should have ended this loop. A flag that another thread sets must be "
             "atomic.";
    case CauseKind::kUnknownHolder:
      return "look for the holder among the other threads, and in this thread's own callers.";
    case CauseKind::kUnansweredCall:
      return "let a task answer its caller on every path, exceptions and cancellation included.";
    case CauseKind::kClosedDescriptor:
      return "close wakes no thread that sleeps on the descriptor. Call shutdown on a socket, or "
             "poll an eventfd beside it; then join, and close last.";
    case CauseKind::kAloneAfterFork:
      return "fork copies only the calling thread. Fork before any other starts, exec in the "
             "child, "
             "or set this up again there.";
    case CauseKind::kEarlySignal:
      return "the signal came too early: change the condition under the waiter's mutex, and wait "
             "with a predicate.";
    case CauseKind::kSignallersBehind:
      return "before waiting for a thread, end its own wait: set a flag that it tests, under its "
             "mutex, and signal it. Do so on error paths too.";
    case CauseKind::kSignallersExited:
      return "let a thread tell its waiters when it leaves, on error paths too.";
    case CauseKind::kOwnSignalsOnly:
    case CauseKind::kNeverSignalled:
      return "find the code that should signal it, and check that each of its paths does.";
    default:
      break;
  }
  const ResourceKind needed =
      cause.needed ? snapshot.resources[*cause.needed].kind : ResourceKind::kNone;
  if (IsLock(needed)) return "release the lock before waiting, or find out why that wait lasts.";
  if (needed == ResourceKind::kThreadExit) {
    return "find out what should have told the joined thread to finish, and whether that also "
           "wakes it.";
  }
  return cause.kind == CauseKind::kAtRest
             ? "no wait is known to be overdue: find out what should have told it to finish."
             : "find out what should have ended the first thread's wait.";
}

std::string DescribeOutlook(const Snapshot& snapshot, const Cause& cause) {
  const std::string process = DescribeProcess(snapshot, snapshot.actors[cause.root].process);
  const std::string root = DescribeRoot(snapshot, cause);
  if (cause.outlook == Outlook::kHeldUp)
    return fmt::format("if {} is hung, the most likely cause is that {}", process, root);
  if (const BlindSpot* managed = ManagedThreadsOf(snapshot, cause))
    return DescribeBlindSpot(*managed);
  if (cause.outlook == Outlook::kProgress)
    return fmt::format("{} seems to be making progress: {}", process, root);
  if (!IsStateKnown(snapshot, cause)) return fmt::format("{} shows no hang: {}", process, root);
  return fmt::format("{} looks idle: {}", process, root);
}

}  // namespace waitgraph
