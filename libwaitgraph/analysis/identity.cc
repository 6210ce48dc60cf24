#include "libwaitgraph/analysis/identity.h"

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "libwaitgraph/analysis/hints.h"
#include "libwaitgraph/analysis/stall_identity.h"
#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

enum class PlaceDetail {
  kFunctions,  // Of the site and its nearest callers.
  kBug,        // The site's line, and the functions of those callers that have a part in the bug.
  kLines,      // Of the site and its nearest callers.
};

// Calls and joins go through a helper or two that every caller shares.
constexpr size_t kFramesPerCall = 3;

// The site and its nearest callers. Beyond generated code, they depend on what it has compiled.
std::vector<Frame> FramesFromSite(const Stack& stack, size_t count) {
  std::vector<Frame> frames;
  for (size_t i = SiteIndex(stack); i < stack.frames.size() && frames.size() < count; ++i) {
    if (IsGeneratedCode(stack.frames[i])) break;
    if (!stack.frames[i].is_library) frames.push_back(stack.frames[i]);
  }
  return frames;
}

// A library's own hazard is the same whoever has called the library.
Stack WithoutUsersFrames(Stack stack) {
  stack.frames.erase(std::ranges::find_if(stack.frames, IsUsersFrame), stack.frames.end());
  return stack;
}

bool IsJoinHelper(const Frame& frame) {
  const std::string name = frame.function.substr(0, frame.function.rfind('('));
  return absl::EndsWithIgnoreCase(name, "join") || absl::EndsWithIgnoreCase(name, "jointhread") ||
         absl::EndsWithIgnoreCase(name, "join_thread");
}

// An actor, and the function and file in which it took a lock that it holds.
using Takers = std::set<std::tuple<ActorId, std::string_view, std::string_view>>;

Takers TakersIn(const Snapshot& snapshot, const Finding& finding) {
  Takers takers;
  for (const Fact& fact : finding.facts) {
    const bool is_hold = fact.relation == Relation::kWhileHolding ||
                         fact.relation == Relation::kHolds || fact.relation == Relation::kReads;
    if (const Frame* site = is_hold ? SiteOf(snapshot, fact.stack) : nullptr)
      takers.emplace(fact.actor, site->function, site->file);
  }
  return takers;
}

// Whether the frame's callers have no part in the bug: it joins its own thread, or it took the lock
// that the actor holds across this wait.
bool IsWhereBugBegins(const Finding& finding, const Takers& takers, ActorId actor,
                      const Frame& frame) {
  if (finding.kind == FindingKind::kSelfJoin) return !IsJoinHelper(frame);
  if (finding.kind == FindingKind::kStall || frame.function.empty()) return false;
  return takers.contains({actor, frame.function, frame.file});
}

std::string PlaceOf(const Snapshot& snapshot, const Finding& finding, const Takers& takers,
                    const Fact& fact, const std::vector<Frame>& frames, PlaceDetail detail) {
  // Each look finds a running thread at another instruction.
  const bool is_moving = finding.kind == FindingKind::kStall && OpensParagraph(fact.relation) &&
                         snapshot.actors[fact.actor].activity == Activity::kRunning;
  std::string place;
  for (const Frame& frame : frames) {
    const bool is_site = &frame == frames.data();
    place += fmt::format("{}@{};", frame.function,
                         BaseName(frame.file.empty() ? frame.module : frame.file));
    if (is_site && is_moving) continue;
    const bool has_line = detail == PlaceDetail::kLines || (detail == PlaceDetail::kBug && is_site);
    if (frame.function.empty() || (has_line && frame.line == 0)) {
      place += fmt::format("{:x};", Raw(frame.offset));
    } else if (has_line) {
      place += fmt::format("{};", frame.line);
    }
    if (detail == PlaceDetail::kBug && IsWhereBugBegins(finding, takers, fact.actor, frame)) break;
  }
  return place;
}

std::vector<Fact> FactsThatIdentify(const Snapshot& snapshot, const Finding& finding,
                                    bool is_systems) {
  if (finding.kind == FindingKind::kStall) return FactsThatIdentifyStall(snapshot, finding);
  // A runtime makes many calls under one lock, and each run sees others of them.
  if (is_systems && finding.kind == FindingKind::kLockHeldDispatch) {
    const auto outermost =
        std::ranges::find(finding.facts, Relation::kWhileHolding, &Fact::relation);
    if (outermost != finding.facts.end()) return {*outermost};
  }
  return finding.facts;
}

std::set<std::string> ListPlaces(const Snapshot& snapshot, const Finding& finding,
                                 PlaceDetail detail) {
  const bool is_stall = finding.kind == FindingKind::kStall;
  const bool is_systems = detail != PlaceDetail::kLines && finding.severity == Severity::kHint &&
                          LiesInSystemCode(snapshot, finding);
  const Takers takers = detail == PlaceDetail::kBug ? TakersIn(snapshot, finding) : Takers();
  std::set<std::string> places;
  for (const Fact& fact : FactsThatIdentify(snapshot, finding, is_systems)) {
    if (!fact.stack || IsIncidental(fact.relation)) continue;
    // Only the shim knows where a lock was taken, and `attach` must give the same fingerprint.
    if (is_stall && detail != PlaceDetail::kLines && !OpensParagraph(fact.relation)) continue;
    const bool is_on_lock = fact.resource && IsLock(snapshot.resources[*fact.resource].kind);
    const size_t count = is_on_lock ? 1 : kFramesPerCall;
    const Stack& stack = snapshot.stacks[*fact.stack];
    std::vector<Frame> frames;
    if (is_systems) frames = FramesFromSite(WithoutUsersFrames(stack), count);
    if (frames.empty()) frames = FramesFromSite(stack, count);
    std::string place = PlaceOf(snapshot, finding, takers, fact, frames, detail);
    // Where the caller is unknown, only the lock or the program tells two bugs apart.
    if (place.empty() && is_on_lock) place = snapshot.resources[*fact.resource].name;
    const Actor& actor = snapshot.actors[fact.actor];
    if (place.empty() && is_stall && actor.activity != Activity::kBlocked)
      place = snapshot.processes[actor.process].name;
    places.insert(std::move(place));
  }
  return places;
}

std::string KeyOf(const Snapshot& snapshot, const Finding& finding, PlaceDetail detail) {
  return fmt::format("{}|{}|{}", KindNameOf(finding), finding.rule_name,
                     fmt::join(ListPlaces(snapshot, finding, detail), "|"));
}

}  // namespace

// FNV-1a, because the hashes of abseil and the standard library may change between runs or builds.
std::string FingerprintOf(const Snapshot& snapshot, const Finding& finding) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : KeyOf(snapshot, finding, PlaceDetail::kFunctions))
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

std::string IdentityOf(const Snapshot& snapshot, const Finding& finding) {
  const std::string key = KeyOf(snapshot, finding, PlaceDetail::kBug);
  // The release that made it may tell its bugs apart by more than their places.
  return IsUnderstood(finding) ? key : key + "|" + finding.fingerprint;
}

std::string OccurrenceOf(const Snapshot& snapshot, const Finding& finding) {
  std::set<std::string> waits;
  for (const ActorId id : finding.culprits) {
    const Actor& actor = snapshot.actors[id];
    const Process& process = snapshot.processes[actor.process];
    waits.insert(fmt::format("{}:{}:{}:{}:{}", process.host, process.name, process.pid, actor.tid,
                             actor.wait_token));
  }
  // More threads may queue for a lock that has been abandoned.
  const std::optional<ResourceId> first =
      finding.facts.empty() ? std::nullopt : finding.facts.front().resource;
  if (finding.kind == FindingKind::kAbandonedLock && first) {
    const Resource& lock = snapshot.resources[*first];
    waits = {fmt::format("{}:{}", snapshot.processes[lock.process].pid, Raw(lock.address))};
  }
  return fmt::format("{} {} {}", NameOf(finding.kind), NameOf(finding.confidence),
                     fmt::join(waits, " "));
}

std::string OccurrenceIfProven(const Snapshot& snapshot, Finding finding) {
  finding.confidence = Confidence::kProven;
  return OccurrenceOf(snapshot, finding);
}

std::set<std::string> PlacesOf(const Snapshot& snapshot, const Finding& finding) {
  return ListPlaces(snapshot, finding, PlaceDetail::kLines);
}

}  // namespace waitgraph
